#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"
#include "onnx/operators/sliding.h"
#include "tercet/operations.h"

// Along an axis with stride s, a transposed convolution gives y[o] = sum_i x[i] w[o - s i]. So the
// outputs of one phase r = o mod s are an ordinary convolution of x with every s-th weight:
//
//   y[s q + r] = sum_j x[q - j] w[s j + r]
//
// One convolution makes all phases as channels, which are then interleaved. No zeros are put
// between the elements of x.

namespace tercet::onnx {
namespace {

/// Of a stride and of a dilated kernel, whose elements are listed one by one.
constexpr std::int64_t longest_reach = 1 << 16;

/// One spatial axis.
struct Spread {
  std::int64_t size, kernel, stride, dilation;
  /// The outputs that are wanted. Those beyond the kernel's reach are zero.
  std::int64_t start = 0, count = 0;

  std::int64_t reach() const { return (kernel - 1) * dilation + 1; }
  /// The dilation that is left to the convolution. With a stride, the weights are spread out.
  std::int64_t spacing() const { return stride == 1 ? dilation : 1; }
  /// The size of one phase's kernel.
  std::int64_t taps() const { return stride == 1 ? kernel : divide_up(reach(), stride); }
  std::int64_t span() const { return (taps() - 1) * spacing(); }
  /// The q that the convolution starts with, and the one that it stops before.
  std::int64_t first() const { return std::min(start / stride, span()); }
  std::int64_t stop() const { return std::max(divide_up(start + count, stride), size); }
};

/// The attributes that decide the size of the result.
class Spreading {
 public:
  explicit Spreading(Node& node)
      : sliding_(node),
        output_padding_(node.integers("output_padding")),
        output_shape_(node.integers("output_shape")),
        opset_(node.opset()) {}

  std::vector<Spread> axes(const Dims& input, const Shape& kernel) const {
    const Window window = sliding_.window(input, kernel);
    const Shape extra = output_padding_.value_or(Shape(kernel.size()));
    require(extra.size() == kernel.size() && output_shape_.value_or(extra).size() == kernel.size(),
            "output_padding and output_shape need one entry for each of its {} spatial axes",
            kernel.size());
    std::vector<Spread> axes;
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      Spread axis{fixed(input[i + 2]), kernel[i], window.strides[i], window.dilations[i]};
      require(axis.size > 0, "an input of shape {} has an empty spatial axis", to_string(input));
      require(std::max(axis.reach(), axis.stride) <= longest_reach,
              "a stride or a dilated kernel is longer than {}", longest_reach);
      require(extra[i] >= 0 && extra[i] < std::max(axis.stride, axis.dilation),
              "output_padding = {} must be less than the stride or the dilation", to_string(extra));
      const std::int64_t full = (axis.size - 1) * axis.stride + axis.reach() + extra[i];
      axis.start = window.pads_before[i];
      axis.count = full - axis.start - window.pads_after[i];
      if (output_shape_ || sliding_.auto_pad().starts_with("SAME")) {
        axis.count = output_shape_ ? (*output_shape_)[i] : axis.size * axis.stride;
        axis.start = leading_pad(full - std::max<std::int64_t>(axis.count, 0));
      }
      require(axis.count > 0 && axis.count <= most_elements,
              "its result would have an axis of size {}", axis.count);
      axes.push_back(axis);
    }
    return axes;
  }

 private:
  /// It refuses the two cases in which the specification and ONNX Runtime disagree.
  std::int64_t leading_pad(std::int64_t total) const {
    require(total >= 0 || output_shape_,
            "auto_pad = {} is ambiguous with a kernel that is shorter than its stride; give "
            "output_padding instead",
            sliding_.auto_pad());
    if (total <= 0) return 0;
    require(
        total % 2 == 0 || !output_shape_ || opset_ >= 11,
        "an output_shape that needs uneven pads is ambiguous before opset 11; give pads instead");
    return sliding_.auto_pad() == "SAME_UPPER" ? total / 2 : total - total / 2;
  }

  Sliding sliding_;
  std::optional<Integers> output_padding_, output_shape_;
  std::int64_t opset_;
};

/// From [channels, filters / groups, kernel...] to Conv's [filters, channels / groups, kernel...].
Value filters_first(const Value& weights, std::int64_t groups) {
  Shape shape = fixed(weights.dims());
  const std::int64_t channels = shape[0] / groups;
  const std::int64_t kernel = element_count({shape.begin() + 2, shape.end()});
  const Value grouped = reshape(weights, {groups, channels, shape[1], kernel});
  shape[0] = groups * shape[1];
  shape[1] = channels;
  return reshape(transpose(grouped, {0, 2, 1, 3}), to_dims(shape));
}

/// Turns an axis of the kernel into [stride, taps]: the reversed kernel of each phase.
Value split_into_phases(const Value& weights, std::int64_t at, const Spread& axis) {
  Integers positions;
  for (std::int64_t phase = 0; phase < axis.stride; ++phase) {
    for (std::int64_t tap = axis.taps() - 1; tap >= 0; --tap) {
      const std::int64_t offset = tap * axis.spacing() * axis.stride + phase;
      const bool hits = offset < axis.reach() && offset % axis.dilation == 0;
      positions.push_back(hits ? offset / axis.dilation : axis.kernel);
    }
  }
  Dims edge = weights.dims();
  edge[at] = 1;
  const Value zeros = broadcast_to(number(0, weights.dtype()), edge);
  const bool has_gaps = std::ssize(positions) > axis.kernel;
  return take(has_gaps ? concatenate({weights, zeros}, at) : weights,
              Array({axis.stride, axis.taps()}, positions), at);
}

/// From [filters, channels, kernel...] to [filters * strides..., channels, taps...].
Value phase_filters(Value weights, const std::vector<Spread>& axes) {
  Dims dims{weights.dims()[0], weights.dims()[1]};
  Axes order{0, 1};
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    weights = split_into_phases(weights, 2 + 2 * i, axes[i]);
    order.insert(order.begin() + 1 + i, 2 + 2 * i);
    order.push_back(3 + 2 * i);
    dims[0] = times(dims[0], axes[i].stride);
    dims.emplace_back(axes[i].taps());
  }
  return reshape(transpose(weights, order), dims);
}

/// From [batch, filters * strides..., places...] to the wanted part of the result.
Value interleave(const Value& phases, Dim filters, const std::vector<Spread>& axes) {
  const std::int64_t count = std::ssize(axes);
  Dims apart = phases.dims();
  apart[1] = filters;
  Dims joined = apart;
  Axes order{0, 1};
  for (std::int64_t i = 0; i < count; ++i) {
    apart.insert(apart.begin() + 2 + i, axes[i].stride);
    order.insert(order.end(), {2 + count + i, 2 + i});
    joined[2 + i] = times(joined[2 + i], axes[i].stride);
  }
  Value y = reshape(transpose(reshape(phases, apart), order), joined);
  for (std::int64_t i = 0; i < count; ++i) {
    y = cut(y, 2 + i, axes[i].start - axes[i].first() * axes[i].stride, axes[i].count);
  }
  return y;
}

Tensor convolve(const Value& x, const Layer& layer, const std::vector<Spread>& axes,
                std::int64_t groups) {
  Window window;
  for (const Spread& axis : axes) {
    window.dilations.push_back(axis.spacing());
    window.pads_before.push_back(axis.span() - axis.first());
    window.pads_after.push_back(axis.stop() - axis.size);
  }
  const Tensor image = x.tensor();
  const Tensor phases = conv(image, phase_filters(layer.weights, axes).tensor(), window, groups);
  const Value y = interleave(phases, layer.weights.dims()[0], axes);
  return (layer.bias ? add(y, *layer.bias) : y).tensor();
}

}  // namespace

Values import_conv_transpose(Node& node) {
  const Spreading spreading(node);
  auto [groups, x, weights, bias, shape, kernel] = Filtering::of(node);
  const std::vector<Spread> axes = spreading.axes(x.dims(), kernel);
  require(
      groups > 0 && groups <= shape[0] && shape[0] % groups == 0 && fixed(x.dims()[1]) == shape[0],
      "the channels of {} do not suit weights of shape {} in {} group(s)", to_string(x.dims()),
      to_string(shape), groups);
  if (bias) {
    Dims dims(shape.size() - 1, 1);
    dims[0] = groups * shape[1];
    require(bias->dims() == Dims{dims[0]}, "its bias has the shape {}, for {} channels",
            to_string(bias->dims()), to_string(dims[0]));
    bias = reshape(*bias, dims);
  }

  const auto record = [x = x, groups = groups, axes](const Layer& layer) {
    return convolve(x, layer, axes, groups);
  };
  return {node.record_or_defer({filters_first(weights, groups), 0, bias, record})};
}

}  // namespace tercet::onnx
