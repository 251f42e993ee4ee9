#include <cmath>
#include <functional>

#include "base/dtype.h"
#include "ops/comparison.h"
#include "ops/logic.h"
#include "ops/rounding.h"
#include "plan/operators/families.h"

namespace tercet {
namespace plan {
namespace {

Type infer_comparison(const Request& request) {
  return {DType::boolean, infer_binary(request).dims};
}

template <class Relation>
Array compare(const Step& step) {
  return combine(step, [&](double x, double y) {
    return step.is_tie(x, y) ? unknown : static_cast<double>(Relation()(x, y));
  });
}

Array sign_in_double(const Step& step) {
  return map(step, [&](double x) {
    if (step.is_tie(x, 0)) return unknown;
    return x == 0 ? 0 : std::copysign(1.0, x);
  });
}

Array floor_in_double(const Step& step) {
  return map(step,
             [&](double x) { return step.is_tie(x, std::round(x)) ? unknown : std::floor(x); });
}

}  // namespace

std::vector<Operator> comparison_operators() {
  return {
      {.name = "less",
       .operands = 2,
       .infer = infer_comparison,
       .run = run_binary<ops::less>,
       .reference = portable(compare<std::less<>>),
       .range = compares(Result::whole),
       .cost = per_element({.comparisons = 1}),
       .examples = two_numbers},
      {.name = "less_equal",
       .operands = 2,
       .infer = infer_comparison,
       .run = run_binary<ops::less_equal>,
       .reference = portable(compare<std::less_equal<>>),
       .range = compares(Result::whole),
       .cost = per_element({.comparisons = 1}),
       .examples = two_numbers},
      {.name = "equal",
       .operands = 2,
       .infer = infer_comparison,
       .run = run_binary<ops::equal>,
       .reference = portable(compare<std::equal_to<>>),
       .range = compares(Result::whole),
       .cost = per_element({.comparisons = 2}),
       .examples = two_numbers},
      {.name = "maximum",
       .operands = 2,
       .infer = infer_binary,
       .run = run_binary<ops::maximum>,
       .reference = portable(each_pair(larger)),
       .range = compares(Result::any),
       .cost = per_element({.comparisons = 1}),
       .examples = two_numbers},
      {.name = "minimum",
       .operands = 2,
       .infer = infer_binary,
       .run = run_binary<ops::minimum>,
       .reference = portable(each_pair(smaller)),
       .range = compares(Result::any),
       .cost = per_element({.comparisons = 1}),
       .examples = two_numbers},
      {.name = "relu",
       .operands = 1,
       .infer = infer_unary,
       .run = run_unary<ops::relu>,
       .reference = portable(each([](double x) { return larger(x, 0); })),
       .range = compares(Result::any),
       .cost = per_element({.comparisons = 1}),
       .examples = one_number()},
      {.name = "abs",
       .operands = 1,
       .infer = infer_unary,
       .run = run_unary<ops::abs>,
       .reference = portable(each(std::fabs)),
       .range = compares(Result::any),
       .cost = per_element({.comparisons = 1}),
       .examples = one_number()},
      {.name = "sign",
       .operands = 1,
       .infer = infer_unary,
       .run = run_unary<ops::sign>,
       .reference = portable(sign_in_double),
       .range = compares(Result::whole),
       .cost = per_element({.comparisons = 1}),
       .examples = one_number()},
      {.name = "floor",
       .operands = 1,
       .infer = infer_real_unary,
       .run = run_unary<ops::floor>,
       .reference = portable(floor_in_double),
       .range = exact(Result::whole),
       .cost = per_element({.comparisons = 1}),
       .examples = one_real(-20, 20)},
  };
}

}  // namespace plan

using namespace plan;

namespace {

Tensor as_number(const Tensor& x) {
  return x.dtype() == DType::boolean ? astype(x, DType::int8) : x;
}

Tensor record_comparison(std::string_view name, const Tensor& x, const Tensor& y) {
  return record_binary(name, as_number(x), as_number(y));
}

}  // namespace

Tensor relu(const Tensor& x) { return record("relu", {x}); }

Tensor maximum(const Tensor& x, const Tensor& y) { return record_binary("maximum", x, y); }

Tensor minimum(const Tensor& x, const Tensor& y) { return record_binary("minimum", x, y); }

Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high) {
  return minimum(maximum(x, low), high);
}

Tensor abs(const Tensor& x) { return record("abs", {x}); }

Tensor sign(const Tensor& x) { return record("sign", {x}); }

Tensor floor(const Tensor& x) { return is_floating(x.dtype()) ? record("floor", {x}) : x; }

Tensor ceil(const Tensor& x) { return is_floating(x.dtype()) ? -floor(-x) : x; }

Tensor less(const Tensor& x, const Tensor& y) { return record_comparison("less", x, y); }

Tensor less_equal(const Tensor& x, const Tensor& y) {
  return record_comparison("less_equal", x, y);
}

Tensor greater(const Tensor& x, const Tensor& y) { return less(y, x); }

Tensor greater_equal(const Tensor& x, const Tensor& y) { return less_equal(y, x); }

Tensor equal(const Tensor& x, const Tensor& y) { return record_comparison("equal", x, y); }

Tensor not_equal(const Tensor& x, const Tensor& y) { return logical_not(equal(x, y)); }

}  // namespace tercet
