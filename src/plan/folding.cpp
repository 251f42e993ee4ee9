#include "plan/folding.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/matrices.h"
#include "base/shapes.h"

namespace tercet::plan {
namespace {

double largest_of(const Array& numbers) {
  double largest = 0;
  for (const double x : numbers_of(numbers))
    largest = std::isnan(x) ? HUGE_VAL : std::max(largest, std::fabs(x));
  return largest;
}

}  // namespace

std::optional<Array> fold(const Operator& op, const Call& call) {
  if (call.operands.empty() || !std::ranges::all_of(call.operands, &ops::Value::is_public))
    return std::nullopt;
  const bool is_whole = !is_floating(call.dtype);
  // A move keeps a public value public by itself, and a modular one wraps where a double does not.
  if ((op.range.result == Range::Result::moved && call.operands.size() == 1) ||
      element_count(call.shape) == 0 || (is_whole && call.context.is_modular))
    return std::nullopt;

  Step step{{}, call.attributes, call.dtype, call.shape, 0};
  double integer_terms = 1;  // bounds every integer on the way to the result
  for (const ops::Value& operand : call.operands) {
    const Array& numbers = step.operands.emplace_back(operand.clear().astype(DType::float64));
    if (numbers.size() == 0) return std::nullopt;
    if (!is_floating(operand.clear().dtype()))
      integer_terms *= (largest_of(numbers) + 1) * static_cast<double>(numbers.size());
  }
  if (integer_terms >= 0x1p53 || !op.reference.is_portable(step)) return std::nullopt;

  const Results<Array> results = op.reference.compute(step);
  if (!results.further.empty() || largest_of(results.first) >= (is_whole ? 0x1p53 : HUGE_VAL))
    return std::nullopt;
  return is_whole ? results.first.astype(DType::int64) : results.first;
}

}  // namespace tercet::plan
