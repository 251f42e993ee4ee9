#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/file/import_limits.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"
#include "onnx/operators/sliding.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

/// The plan lists the positions that MaxPool's Indices are chosen from.
constexpr std::int64_t most_candidates = 1 << 22;

Values pool_globally(Node& node, Tensor (*reduce)(const Tensor&, const Axes&, KeepDims)) {
  const Value x = node.input(0);
  require(x.rank() >= 3, "an input of shape {} has no spatial axis", to_string(x.dims()));
  return {reduce(x.tensor(), axes_between(2, x.rank()), KeepDims::yes)};
}

struct Pooling {
  Tensor x;
  Shape kernel;
  PoolOptions options;
};

Pooling read_pooling(Node& node, PoolOptions options) {
  const Sliding sliding(node);
  const Shape kernel = node.required(&Node::integers, "kernel_shape");
  // With SAME padding, rounding up adds no window.
  options.ceil_mode = node.flag("ceil_mode") && !sliding.auto_pad().starts_with("SAME");
  if (options.ceil_mode && sliding.auto_pad() == "VALID") {
    node.report("ceil_mode = 1 with auto_pad = \"VALID\" is ambiguous; give explicit pads");
  }
  const Value x = node.input(0);
  options.window = sliding.window(x.dims(), kernel);
  return {x.tensor(), kernel, options};
}

Shape spatial_part(const Dims& dims) { return fixed(Dims(dims.begin() + 2, dims.end())); }

/// [windows, their elements]: the offset of each in an image with those strides. An element that is
/// padding repeats the window's first that is not, so it never wins a tie that it should not.
Array window_offsets(const Pooling& pooling, const Shape& places, const Shape& strides) {
  const Window& window = pooling.options.window;
  const Shape image = spatial_part(pooling.x.dims());
  const Shape place_strides = strides_of(places);
  const Shape kernel_strides = strides_of(pooling.kernel);
  const Shape shape{element_count(places), element_count(pooling.kernel)};
  require(element_count(shape) <= most_candidates,
          "for the output Indices, the windows of one channel may have {} elements in all",
          most_candidates);
  constexpr std::int64_t padding = -1;
  Integers offsets;
  for (std::int64_t place = 0; place < shape[0]; ++place) {
    Integers row(shape[1]);
    for (std::int64_t tap = 0; tap < shape[1]; ++tap) {
      for (std::size_t axis = 0; axis < image.size() && row[tap] != padding; ++axis) {
        const std::int64_t start =
            place / place_strides[axis] % places[axis] * window.strides[axis];
        const std::int64_t step = tap / kernel_strides[axis] % pooling.kernel[axis];
        const std::int64_t at = start - window.pads_before[axis] + step * window.dilations[axis];
        row[tap] = at < 0 || at >= image[axis] ? padding : row[tap] + at * strides[axis];
      }
    }
    const auto first = std::ranges::find_if(row, [](auto offset) { return offset != padding; });
    require(first != row.end(), "a window holds only padding");
    for (const std::int64_t offset : row) offsets.push_back(offset == padding ? *first : offset);
  }
  return {shape, offsets};
}

Tensor indices_of_maxima(const Pooling& pooling, const Dims& result, bool column_major) {
  const Shape image = spatial_part(pooling.x.dims());
  const Shape places = spatial_part(result);
  const std::int64_t size = element_count(image);
  const std::int64_t planes = fixed(times(result[0], result[1]));
  const Array offsets = window_offsets(pooling, places, strides_of(image));
  Shape columns = strides_of({image.rbegin(), image.rend()});
  std::ranges::reverse(columns);
  const Array numbers = column_major ? window_offsets(pooling, places, columns) : offsets;
  ImportLimits::current().count_listed(offsets.size() + numbers.size());

  const Tensor windows = take(reshape(pooling.x, {planes, size}), offsets, 1);
  const Tensor best = argmax(windows, 2, KeepDims::yes);
  const Tensor inside = take_along_axis(broadcast_to(constant(numbers), windows.dims()), best, 2);
  const Tensor plane = cumsum(broadcast_to(constant(Array::scalar(size)), {planes, 1, 1}), 0);
  return reshape(inside + (plane - size), result);
}

}  // namespace

Values import_global_average_pool(Node& node) { return pool_globally(node, tercet::mean); }

Values import_global_max_pool(Node& node) { return pool_globally(node, tercet::max); }

Values import_average_pool(Node& node) {
  const Pooling pooling = read_pooling(node, {.count_padding = node.flag("count_include_pad")});
  return {average_pool(pooling.x, pooling.kernel, pooling.options)};
}

Values import_max_pool(Node& node) {
  const bool column_major = node.flag("storage_order");
  const Pooling pooling = read_pooling(node, {});
  const Tensor maxima = max_pool(pooling.x, pooling.kernel, pooling.options);
  if (!node.is_used(1)) return {maxima};
  return {maxima, indices_of_maxima(pooling, maxima.dims(), column_major)};
}

}  // namespace tercet::onnx
