#include "plan/infinities.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "tercet/operations.h"

namespace tercet::plan {
namespace {

bool is_constant_node(const Node& node) { return node.attributes.values.has_value(); }

const Array& constant_values(const Node& node) { return node.attributes.values.value(); }

std::optional<std::int64_t> first_infinity(const Node& node) {
  if (!is_constant_node(node) || !is_floating(node.type.dtype)) return std::nullopt;
  const std::vector<double> numbers = constant_values(node).to_vector<double>();
  const auto found = std::ranges::find_if(numbers, [](double x) { return std::isinf(x); });
  if (found == numbers.end()) return std::nullopt;
  return found - numbers.begin();
}

}  // namespace

Tensor closed(const Tensor& bound, OpenEnds ends) {
  const Node& node = *TensorAccess::node(bound);
  if (!first_infinity(node)) return bound;
  std::vector<double> numbers = constant_values(node).to_vector<double>();
  for (double& x : numbers) {
    if (std::isinf(x) && ends != (x < 0 ? OpenEnds::high : OpenEnds::low))
      x = std::copysign(std::numeric_limits<double>::max(), x);
  }
  const Tensor result = constant(Array(bound.shape(), numbers));
  return first_infinity(*TensorAccess::node(result)) ? bound : astype(result, bound.dtype());
}

std::optional<Tensor> fold_infinite(const Node& node) {
  using Operand = const std::shared_ptr<Node>&;
  const auto infinite =
      std::ranges::find_if(node.operands, [](Operand x) { return first_infinity(*x).has_value(); });
  if (infinite == node.operands.end()) return std::nullopt;
  const bool folds =
      std::ranges::all_of(node.operands, [](Operand x) { return is_constant_node(*x); }) &&
      !has_open_size(node.type.dims) && node.further.empty() &&
      (is_floating(node.type.dtype) || node.type.dtype == DType::boolean);
  if (!folds) require_finite(**infinite, node.op->name);

  Step step{{}, node.attributes, node.type.dtype, at_batch(node.type.dims, 1), 0};
  if (element_count(step.shape) == 0) return constant(step.result({}).astype(step.dtype));
  for (Operand x : node.operands)
    step.operands.push_back(constant_values(*x).astype(DType::float64));
  return constant(node.op->reference.compute(step).first.reshape(step.shape).astype(step.dtype));
}

void require_finite(const Node& node, std::string_view what) {
  if (const std::optional<std::int64_t> at = first_infinity(node)) {
    refuse(
        "{}: a constant is infinite at {}, which no ring's range holds; infinity may only be "
        "compared with, or be a bound that excludes nothing",
        what, position_in(constant_values(node).shape(), *at));
  }
}

}  // namespace tercet::plan
