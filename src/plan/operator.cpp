#include "plan/operator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/operators/families.h"

namespace tercet::plan {
namespace {

constexpr std::size_t highest_rank = 32;

}  // namespace

const Shape& Attributes::list(std::string_view name) const {
  const auto found = lists.find(name);
  require(found != lists.end(), "the attribute {} is missing", name);
  return found->second;
}

std::int64_t Attributes::number(std::string_view name) const {
  require(list(name).size() == 1, "the attribute {} must be one number", name);
  return list(name)[0];
}

bool Step::is_tie(double x, double y) const {
  return std::abs(x - y) < tie_margin * (1 + std::abs(x));
}

double Shapes::operand_elements() const {
  double total = 0;
  for (const Shape& shape : operands) total += extent(shape);
  return total;
}

double Shapes::most_elements() const {
  double most = extent(result);
  for (const Shape& shape : operands) most = std::max(most, extent(shape));
  return most;
}

double extent(const Shape& shape) {
  double count = 1;
  for (const std::int64_t size : shape) count *= std::max(static_cast<double>(size), 1.0);
  return count;
}

std::span<const Operator> operators() {
  static const std::vector<Operator> all = [] {
    std::vector<Operator> entries;
    for (const auto family : families) std::ranges::move(family(), std::back_inserter(entries));
    return entries;
  }();
  return all;
}

const Operator& operator_named(std::string_view name) {
  const auto found = std::ranges::find(operators(), name, &Operator::name);
  require(found != operators().end(), "this version has no operator {:?}; upgrade Tercet", name);
  return *found;
}

Results<Type> check(const Operator& op, std::span<const Type> operands,
                    const Attributes& attributes, const Type& wanted,
                    std::span<const Type> further) {
  const auto& [count, names] = op.operands;
  require(
      count == Operator::Signature::any_number ? !operands.empty() : count == std::ssize(operands),
      "{}: it does not take {} operand(s)", op.name, operands.size());
  for (const auto& [name, list] : attributes.lists)
    require(std::ranges::count(names, name) == 1, "{}: it has no attribute {:?}", op.name, name);
  for (const std::string_view name : names) attributes.list(name);
  require(attributes.values.has_value() == (op.name == "constant"),
          "{}: constants, and only they, have values", op.name);

  Results<Type> types = op.infer({op.name, operands, attributes, wanted, further});
  const auto require_size = [&](const Type& type) {
    require(type.dims.size() <= highest_rank, "{}: a tensor has at most {} axes", op.name,
            highest_rank);
    element_count(at_batch(type.dims, 1));
  };
  require_size(types.first);
  std::ranges::for_each(types.further, require_size);
  return types;
}

}  // namespace tercet::plan
