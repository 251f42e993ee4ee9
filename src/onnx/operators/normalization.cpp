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
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

double read_epsilon(Node& node) {
  const float epsilon = node.real("epsilon").value_or(1e-5F);
  if (!std::isfinite(epsilon) || epsilon < 0) {
    node.report(fmt::format("epsilon = {} is not supported", epsilon));
  }
  return epsilon;
}

/// It names the floating type of the statistics. Fixed point treats float32 and float64 alike.
DType read_stash_type(Node& node) {
  enum : std::int64_t { float32 = 1, float64 = 11 };
  const std::int64_t type = node.integer("stash_type").value_or(float32);
  if (type != float32 && type != float64) {
    node.report(fmt::format("stash_type = {} is not supported", type));
  }
  return type == float64 ? DType::float64 : DType::float32;
}

Value read_input(Node& node, std::int64_t least_rank) {
  Value x = node.input(0);
  require(is_floating(x.dtype()) && x.rank() >= least_rank,
          "it needs a floating tensor of rank {} or more, and was given {} {}", least_rank,
          name_of(x.dtype()), to_string(x.dims()));
  return x;
}

/// Over the axes from `first` on.
Value normalize(const Value& x, std::int64_t first, double epsilon) {
  if (std::ranges::count(x.dims(), 0) != 0) return x;
  return layer_norm(x.tensor(), axes_between(first, x.rank()), epsilon);
}

Value fitting(const Value& parameter, const Value& x) {
  require(broadcast_dims(x.dims(), parameter.dims()) == x.dims(),
          "a scale or bias of shape {} does not broadcast to {}", to_string(parameter.dims()),
          to_string(x.dims()));
  return parameter;
}

/// Applies the inputs 1 and 2, which hold a scale and a bias for each index of axis 1.
Value scale_and_shift(Node& node, const Value& x) {
  Dims dims(x.rank() - 1, 1);
  dims[0] = x.dims()[1];
  const auto parameter = [&](std::size_t index) {
    const Value vector = node.input(index);
    require(vector.dims() == Dims{dims[0]}, "its scale and bias must have the shape [{}], not {}",
            to_string(dims[0]), to_string(vector.dims()));
    return reshape(vector, dims);
  };
  const Value scaled = multiply(x, parameter(1));
  return add(scaled, parameter(2));
}

}  // namespace

Values import_layer_normalization(Node& node) {
  const std::int64_t axis = node.integer("axis").value_or(-1);
  const double epsilon = read_epsilon(node);
  const DType stash_type = read_stash_type(node);
  const Value x = read_input(node, 1);
  const std::int64_t first = resolve_axis(axis, x.rank());
  Value y = multiply(normalize(x, first, epsilon), fitting(node.input(1), x));
  if (const std::optional<Value> bias = node.optional_input(2)) y = add(y, fitting(*bias, x));
  if (!node.is_used(1) && !node.is_used(2)) return {y};

  const Tensor terms = astype(x.tensor(), stash_type);
  const Axes axes = axes_between(first, x.rank());
  const Tensor centre = mean(terms, axes, KeepDims::yes), deviations = terms - centre;
  double count = 1;
  for (const std::int64_t along : axes) count *= static_cast<double>(terms.dims()[along].factor());
  // The root takes the sum of products before any rounding, which would swallow epsilon.
  const Tensor squares = sum(deviations * deviations, axes, KeepDims::yes) + count * epsilon;
  return {y, centre, rsqrt(squares) * std::sqrt(count)};
}

Values import_rms_normalization(Node& node) {
  const std::int64_t axis = node.integer("axis").value_or(-1);
  const double epsilon = read_epsilon(node);
  read_stash_type(node);
  const Value x = read_input(node, 1);
  const Value scale = fitting(node.input(1), x);
  const Axes axes = axes_between(resolve_axis(axis, x.rank()), x.rank());
  const Value y = std::ranges::count(x.dims(), 0) != 0 ? x : rms_norm(x.tensor(), axes, epsilon);
  return {cast(multiply(y, scale), scale.dtype())};
}

Values import_instance_normalization(Node& node) {
  const double epsilon = read_epsilon(node);
  return {scale_and_shift(node, normalize(read_input(node, 3), 2, epsilon))};
}

Values import_group_normalization(Node& node) {
  const std::int64_t groups = node.required(&Node::integer, "num_groups");
  const double epsilon = read_epsilon(node);
  if (node.opset() >= 21) read_stash_type(node);
  const Value x = read_input(node, 2);
  const Dims dims = x.dims();
  require(groups > 0 && fixed(dims[1]) % groups == 0, "{} channels do not split into {} groups",
          fixed(dims[1]), groups);

  const Dim group_size = quotient(product(std::span(dims).subspan(1)), groups);
  const Value y = normalize(reshape(x, {dims[0], groups, group_size}), 2, epsilon);
  // The scale and bias were those of a group until opset 21, and are those of a channel since.
  if (node.opset() < 21) return {reshape(scale_and_shift(node, y), dims)};
  return {scale_and_shift(node, reshape(y, dims))};
}

}  // namespace tercet::onnx
