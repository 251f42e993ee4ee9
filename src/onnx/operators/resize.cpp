#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"

// Sizes and coordinates are worked out in single precision, as in ONNX Runtime. That decides ties:
// a scale of 0.7 is stored as 0.69999999, and still turns 10 elements into 7.

namespace tercet::onnx {
namespace {

/// The plan lists the positions and weights that each element of an axis is made from.
constexpr std::int64_t longest_axis = 1 << 20;

/// The defaults are the meaning of Upsample, and of Resize at opset 10.
struct Method {
  std::string_view mode;
  std::string_view coordinates = "asymmetric";
  /// Empty: down when enlarging, and up when shrinking.
  std::string_view rounding = {};
  double cubic_coefficient = 0;
  bool exclude_outside = false;
  bool antialias = false;
  float extrapolation = 0;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
};

/// What happens to one axis.
struct Stretch {
  std::int64_t axis;
  std::int64_t from, to;
  float scale;
  /// The part to crop, as fractions of the axis.
  float start = 0, end = 1;
};

Method read_method(Node& node) {
  Method method{node.choice("mode", {"nearest", "linear", "cubic"})};
  method.coordinates =
      node.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  method.rounding =
      node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  method.cubic_coefficient = node.real("cubic_coeff_a").value_or(-0.75F);
  method.exclude_outside = node.flag("exclude_outside");
  method.antialias = node.opset() >= 18 && node.flag("antialias");
  method.extrapolation = node.real("extrapolation_value").value_or(0);
  if (method.antialias && method.mode == "nearest") {
    node.report("antialias = 1 needs mode = \"linear\" or \"cubic\"");
  }
  return method;
}

/// Where in the input the output's element `index` lies.
float coordinate(const Method& method, const Stretch& stretch, std::int64_t index) {
  const auto x = static_cast<float>(index);
  const auto from = static_cast<float>(stretch.from);
  const auto to = static_cast<float>(stretch.to);
  const std::string_view mode = method.coordinates;
  if (mode == "asymmetric") return x / stretch.scale;
  if (mode == "tf_half_pixel_for_nn") return (x + 0.5F) / stretch.scale;
  if (mode == "align_corners") return to == 1 ? 0 : x * (from - 1) / (to - 1);
  if (method.crops()) {
    if (to == 1) return 0.5F * (stretch.start + stretch.end) * (from - 1);
    if (x == to - 1) return stretch.end * (from - 1);  // rounding must not push it off the edge
    return stretch.start * (from - 1) + x * (stretch.end - stretch.start) * (from - 1) / (to - 1);
  }
  if (mode == "pytorch_half_pixel" && to == 1) return 0;
  // The specification's formula, arranged so that one centre lands exactly on the other.
  if (mode == "half_pixel_symmetric") return (from - 1) / 2 + (x - (to - 1) / 2) / stretch.scale;
  return (x + 0.5F) / stretch.scale - 0.5F;
}

double nearest(const Method& method, const Stretch& stretch, double x) {
  constexpr double half = 0.5 + 1e-6;  // a tie may be missed by the rounding of the scale
  if (method.rounding == "round_prefer_floor") return std::ceil(x - half);
  if (method.rounding == "round_prefer_ceil") return std::floor(x + half);
  const bool up = method.rounding.empty() ? stretch.scale < 1 : method.rounding == "ceil";
  return up ? std::ceil(x) : std::floor(x);
}

/// The triangle, or Keys's cubic kernel.
double weight_at(const Method& method, double distance) {
  const double a = method.cubic_coefficient;
  const double d = std::fabs(distance);
  if (method.mode == "linear") return std::max(1 - d, 0.0);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/// Each output is a weighted mean of `count` inputs. The lists are [count, outputs].
struct Taps {
  std::int64_t count;
  /// The size of the axis stands for the extrapolation value.
  Integers positions = {};
  std::vector<double> weights = {};
};

Taps taps_of(const Method& method, const Stretch& stretch) {
  // Against aliasing, the kernel widens as much as the axis shrinks.
  const double narrowing = method.antialias ? std::min(stretch.scale, 1.0F) : 1;
  const auto radius = static_cast<std::int64_t>(
      method.mode == "nearest" ? 0 : std::ceil((method.mode == "linear" ? 1 : 2) / narrowing));
  Taps taps{std::max<std::int64_t>(2 * radius, 1)};
  taps.positions.resize(taps.count * stretch.to, stretch.from);
  taps.weights.resize(taps.positions.size());
  const auto last = static_cast<double>(stretch.from - 1);

  for (std::int64_t index = 0; index < stretch.to; ++index) {
    const double x = coordinate(method, stretch, index);
    if (method.crops() && !(x >= 0 && x <= last)) continue;
    double total = 0;
    for (std::int64_t tap = 0; tap < taps.count; ++tap) {
      const double position = radius == 0 ? nearest(method, stretch, x)
                                          : std::floor(x) + static_cast<double>(tap + 1 - radius);
      const double inside = std::clamp(position, 0.0, last);
      const bool excluded = method.exclude_outside && inside != position;
      const std::int64_t entry = tap * stretch.to + index;
      taps.positions[entry] = static_cast<std::int64_t>(inside);
      taps.weights[entry] = excluded ? 0 : weight_at(method, (position - x) * narrowing);
      total += taps.weights[entry];
    }
    for (std::int64_t tap = 0; tap < taps.count && total != 0; ++tap) {
      taps.weights[tap * stretch.to + index] /= total;
    }
  }
  return taps;
}

Value resize_axis(Value x, const Method& method, const Stretch& stretch) {
  const std::int64_t axis = stretch.axis;
  if (stretch.to == stretch.from && stretch.scale == 1 && stretch.start == 0 && stretch.end == 1) {
    return x;
  }
  if (stretch.to == 0) return cut(x, axis, 0, 0);
  require(stretch.from > 0 && stretch.from <= longest_axis,
          "it can resize an axis of 1 to {} elements, not {}", longest_axis, stretch.from);
  require(method.mode == "nearest" || is_floating(x.dtype()),
          "mode = \"{}\" needs a floating tensor, not {}", method.mode, name_of(x.dtype()));
  const Taps taps = taps_of(method, stretch);
  Dims dims = x.dims();
  if (std::ranges::count(taps.positions, stretch.from) != 0) {
    dims[axis] = 1;
    const Value outside = cast(number(method.extrapolation, DType::float32), x.dtype());
    x = concatenate({x, broadcast_to(outside, dims)}, axis);
  }
  dims[axis] = stretch.to;

  // The weights add up to 1, so y = x0 + w1 (x1 - x0) + w2 (x2 - x0)... which saves a product.
  const Value inputs = take(x, Array({taps.count, stretch.to}, taps.positions), axis);
  Value y = cut(inputs, axis, 0, 1);
  if (taps.count == 1) return reshape(y, dims);
  Shape shape{taps.count, stretch.to};
  shape.resize(inputs.rank() - axis, 1);
  const Value weights = cut(Value(Known{Array(shape, taps.weights)}), 0, 1, taps.count - 1);
  const Value steps = multiply(subtract(cut(inputs, axis, 1, taps.count - 1), y), weights);
  y = add(y, taps.count == 2 ? steps : sum(steps, {axis}, KeepDims::yes));
  return cast(reshape(y, dims), x.dtype());
}

Value resize(Value x, const Method& method, std::vector<Stretch> stretches) {
  // Shrinking first and enlarging last takes the fewest products.
  std::ranges::stable_sort(stretches, {}, &Stretch::scale);
  for (const Stretch& stretch : stretches) x = resize_axis(x, method, stretch);
  return x;
}

std::int64_t checked_size(float size) {
  require(size >= 0 && size <= longest_axis, "it can make an axis of up to {} elements, not {}",
          longest_axis, size);
  return static_cast<std::int64_t>(size);
}

std::vector<Stretch> by_scales(const Dims& dims, const Integers& axes,
                               const std::vector<float>& scales) {
  require(scales.size() == axes.size(), "it needs a scale for each of {} axes", axes.size());
  std::vector<Stretch> stretches;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    require(scales[i] > 0, "the scale {} is not positive", scales[i]);
    if (scales[i] == 1) continue;
    const std::int64_t from = fixed(dims[axes[i]]);
    const std::int64_t to = checked_size(scales[i] * static_cast<float>(from));
    stretches.push_back({axes[i], from, to, scales[i]});
  }
  return stretches;
}

/// `region` is empty, or holds the start of each axis and then the end of each.
std::vector<Stretch> by_sizes(const Dims& dims, const Integers& axes, const Dims& sizes,
                              const std::vector<float>& region, std::string_view policy) {
  require(sizes.size() == axes.size(), "it needs a size for each of {} axes", axes.size());
  std::vector<Stretch> stretches;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const float start = region.empty() ? 0 : region[i];
    const float end = region.empty() ? 1 : region[axes.size() + i];
    if (sizes[i] == dims[axes[i]] && start == 0 && end == 1 && policy == "stretch") continue;
    const std::int64_t from = fixed(dims[axes[i]]);
    const auto to = static_cast<float>(fixed(sizes[i]));
    const float scale = from == 0 ? 1 : to / static_cast<float>(from);
    stretches.push_back({axes[i], from, checked_size(to), scale, start, end});
  }
  if (policy == "stretch" || stretches.empty()) return stretches;

  const auto [least, most] = std::ranges::minmax(stretches, {}, &Stretch::scale);
  for (Stretch& stretch : stretches) {
    stretch.scale = policy == "not_larger" ? least.scale : most.scale;
    stretch.to = checked_size(std::round(stretch.scale * static_cast<float>(stretch.from)));
  }
  return stretches;
}

/// An empty tensor stands for an input that is left out.
bool is_given(Node& node, std::size_t index) {
  const std::optional<Value> list = node.optional_input(index);
  return list && std::ranges::count(list->dims(), 0) == 0;
}

std::vector<float> read_reals(Node& node, std::size_t index, std::string_view what) {
  const Value list = node.structure(index, what);
  require(is_floating(list.dtype()), "its {} must be floating numbers", what);
  return list.known()->array.to_vector<float>();
}

}  // namespace

Values import_upsample(Node& node) {
  const Method method{node.choice("mode", {"nearest", "linear"})};
  const std::vector<float> scales =
      node.opset() < 9 ? node.required(&Node::reals, "scales") : read_reals(node, 1, "scales");
  const Value x = node.input(0);
  return {resize(x, method, by_scales(x.dims(), axes_between(0, x.rank()), scales))};
}

Values import_resize(Node& node) {
  if (node.opset() < 11) return import_upsample(node);
  const Method method = read_method(node);
  const std::optional<Integers> given_axes =
      node.opset() < 18 ? std::nullopt : node.integers("axes");
  const std::string_view policy =
      node.opset() < 18
          ? "stretch"
          : node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const Value x = node.input(0);
  const Integers axes = resolve_axes(given_axes.value_or(axes_between(0, x.rank())), x.rank());

  std::vector<float> region;
  if (is_given(node, 1) && method.crops()) region = read_reals(node, 1, "roi");
  require(!method.crops() || region.size() == 2 * axes.size(),
          "its roi must have a start and an end for each of {} axes", axes.size());
  const bool has_scales = is_given(node, 2);
  require(has_scales != is_given(node, 3), "it needs either scales or sizes");
  if (has_scales) {
    // The specification scales the cropped part, and ONNX Runtime the whole axis.
    require(!method.crops(), "tf_crop_and_resize is ambiguous with scales; give sizes instead");
    return {resize(x, method, by_scales(x.dims(), axes, read_reals(node, 2, "scales")))};
  }
  const Dims sizes = node.structure(3, "sizes").sizes();
  return {resize(x, method, by_sizes(x.dims(), axes, sizes, region, policy))};
}

}  // namespace tercet::onnx
