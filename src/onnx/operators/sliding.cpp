#include "onnx/operators/sliding.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/sizes.h"

namespace tercet::onnx {
namespace {

bool all_within(const Integers& values, std::int64_t lowest, std::int64_t highest = INT32_MAX) {
  return std::ranges::all_of(values,
                             [&](auto value) { return value >= lowest && value <= highest; });
}

std::optional<Integers> read_sizes(Node& node, std::string_view name, std::int64_t lowest) {
  std::optional<Integers> values = node.integers(name);
  if (values && !all_within(*values, lowest)) {
    node.report(fmt::format("{} = {} is not supported", name, to_string(*values)));
  }
  return values;
}

}  // namespace

Sliding::Sliding(Node& node)
    : auto_pad_(node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})),
      strides_(read_sizes(node, "strides", 1)),
      dilations_(read_sizes(node, "dilations", 1)),
      pads_(read_sizes(node, "pads", 0)) {
  if (auto_pad_ != "NOTSET" && pads_ && !all_within(*pads_, 0, 0)) {
    node.report("pads and auto_pad cannot both be given");
  }
}

Window Sliding::window(const Dims& input, const Shape& kernel) const {
  const std::size_t axes = kernel.size();
  require(axes > 0 && input.size() == axes + 2 && all_within(kernel, 1),
          "a kernel of shape {} does not suit an input of shape {}", to_string(kernel),
          to_string(input));
  Window window{strides_.value_or(Shape(axes, 1)), dilations_.value_or(Shape(axes, 1))};
  Shape pads = pads_.value_or(Shape(2 * axes));
  require(
      window.strides.size() == axes && window.dilations.size() == axes && pads.size() == 2 * axes,
      "it needs a stride, a dilation and two pads for each of its {} spatial axes", axes);

  for (std::size_t axis = 0; axis < axes && auto_pad_.starts_with("SAME"); ++axis) {
    const std::int64_t size = fixed(input[axis + 2]);
    const std::int64_t stride = window.strides[axis];
    const std::int64_t reach = (kernel[axis] - 1) * window.dilations[axis] + 1;
    const std::int64_t last_start = (divide_up(size, stride) - 1) * stride;
    const std::int64_t total = std::max<std::int64_t>(last_start + reach - size, 0);
    pads[axis] = auto_pad_ == "SAME_UPPER" ? total / 2 : total - total / 2;
    pads[axes + axis] = total - pads[axis];
  }
  const auto middle = pads.begin() + std::ssize(kernel);
  window.pads_before.assign(pads.begin(), middle);
  window.pads_after.assign(middle, pads.end());
  return window;
}

Filtering Filtering::of(Node& node, std::size_t weights_input,
                        std::optional<std::size_t> bias_input) {
  const std::int64_t groups = node.integer("group").value_or(1);
  const std::optional<Integers> kernel_shape = node.integers("kernel_shape");
  const Value x = node.input(0);
  const Value weights = node.input(weights_input);
  const std::optional<Value> bias = bias_input ? node.optional_input(*bias_input) : std::nullopt;

  const Shape shape = fixed(weights.dims());
  require(shape.size() >= 3, "weights of shape {} have no spatial axis", to_string(shape));
  const Shape kernel(shape.begin() + 2, shape.end());
  require(kernel_shape.value_or(kernel) == kernel, "kernel_shape is not that of its weights, {}",
          to_string(kernel));
  return {groups, x, weights, bias, shape, kernel};
}

}  // namespace tercet::onnx
