#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

Value real(double value) { return number(value, DType::float64); }

Value rectified(const Value& x) {
  return x.known() ? maximum(x, number(0, x.dtype())) : relu(x.tensor());
}

Value leaky(const Value& x, const Value& slope) {
  const Value positive = rectified(x);
  return add(positive, multiply(subtract(x, positive), slope));
}

/// Below zero, alpha · (exp(x / width) - 1).
Value exponential_unit(const Value& x, double alpha, double width = 1) {
  const Value positive = rectified(x);
  const Value negative = subtract(x, positive);
  const Value power = exp(width == 1 ? negative : divide(negative, real(width)));
  return add(positive, multiply(subtract(power, real(1)), real(alpha)));
}

Value hard_sigmoid(const Value& x, double alpha, double beta) {
  return apply_real(
      x, [&](double a) { return std::clamp(alpha * a + beta, 0.0, 1.0); },
      [&](const Tensor& a) { return clamp(a * alpha + beta, real(0).tensor(), real(1).tensor()); });
}

Value hyperbolic_tangent(const Value& x) {
  return apply_real(
      x, [](double a) { return std::tanh(a); }, tercet::tanh);
}

Value smooth_relu(const Value& x) {
  return apply_real(
      x, [](double a) { return std::max(a, 0.0) + std::log1p(std::exp(-std::fabs(a))); }, softplus);
}

Values normalize(Node& node, Value (*function)(const Value&, std::int64_t), std::int64_t opset) {
  const bool flattens = opset < 13;
  const std::int64_t given = node.integer("axis").value_or(flattens ? 1 : -1);
  const Value x = node.input(0);
  require(is_real(x), "it needs floating numbers");
  const std::int64_t axis = resolve_axis(given, x.rank());
  if (!flattens) return {function(x, axis)};
  const Dims dims = x.dims();
  Dims rows(dims.begin(), dims.begin() + axis);
  rows.push_back(product(std::span(dims).subspan(axis)));
  return {reshape(function(reshape(x, rows), axis), dims)};
}

}  // namespace

Values import_relu(Node& node) { return {rectified(node.foldable_input(0))}; }

Values import_leaky_relu(Node& node) {
  const double alpha = node.real("alpha").value_or(0.01F);
  return {leaky(node.input(0), real(alpha))};
}

Values import_prelu(Node& node) {
  const Value x = node.input(0);
  const Value slope = node.input(1);
  require(broadcast_dims(x.dims(), slope.dims()) == x.dims(),
          "a slope of shape {} does not broadcast to {}", to_string(slope.dims()),
          to_string(x.dims()));
  return {leaky(x, slope)};
}

Values import_thresholded_relu(Node& node) {
  const double alpha = node.real("alpha").value_or(1);
  const Value x = node.input(0);
  return {where(less(node.stored(Array::scalar(alpha), "alpha"), x), x, number(0, x.dtype()))};
}

Values import_elu(Node& node) {
  const double alpha = node.real("alpha").value_or(1);
  return {exponential_unit(node.input(0), alpha)};
}

Values import_selu(Node& node) {
  const double alpha = node.real("alpha").value_or(1.67326319217681884765625F);
  const double gamma = node.real("gamma").value_or(1.05070102214813232421875F);
  return {multiply(exponential_unit(node.input(0), alpha), real(gamma))};
}

Values import_celu(Node& node) {
  const double alpha = node.real("alpha").value_or(1);
  if (alpha == 0) node.report("alpha = 0 is not supported");
  return {exponential_unit(node.input(0), alpha, alpha)};
}

Values import_hard_sigmoid(Node& node) {
  const double alpha = node.real("alpha").value_or(0.2F);
  const double beta = node.real("beta").value_or(0.5F);
  return {hard_sigmoid(node.input(0), alpha, beta)};
}

Values import_hard_swish(Node& node) {
  const Value x = node.input(0);
  return {multiply(x, hard_sigmoid(x, 1.0 / 6, 0.5))};
}

Values import_sigmoid(Node& node) { return {sigmoid(node.input(0))}; }

Values import_tanh(Node& node) { return {hyperbolic_tangent(node.input(0))}; }

Values import_softplus(Node& node) { return {smooth_relu(node.input(0))}; }

Values import_softsign(Node& node) {
  const Value x = node.input(0);
  return {divide(x, add(abs(x), real(1)))};
}

Values import_mish(Node& node) {
  const Value x = node.input(0);
  return {multiply(x, hyperbolic_tangent(smooth_relu(x)))};
}

Values import_swish(Node& node) {
  const double alpha = node.real("alpha").value_or(1);
  const Value x = node.input(0);
  if (alpha == 1 && !x.known()) return {silu(x.tensor())};
  return {multiply(x, sigmoid(multiply(x, real(alpha))))};
}

Values import_gelu(Node& node) {
  const bool exact = node.choice("approximate", {"none", "tanh"}) == "none";
  const auto formula = [&](double x) {
    const double cubic = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
    return x / 2 * (1 + (exact ? std::erf(x / std::numbers::sqrt2) : std::tanh(cubic)));
  };
  return {apply_real(node.input(0), formula,
                     [&](const Tensor& x) { return gelu(x, exact ? Gelu::erf : Gelu::tanh); })};
}

Values import_softmax(Node& node) { return softmax_at_opset(node, node.opset()); }

Values softmax_at_opset(Node& node, std::int64_t opset) { return normalize(node, softmax, opset); }

Values import_log_softmax(Node& node) { return normalize(node, log_softmax, node.opset()); }

}  // namespace tercet::onnx
