#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "base/dtype.h"
#include "ops/comparison.h"
#include "ops/logic.h"
#include "ops/rounding.h"
#include "plan/infinities.h"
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

Results<Array> rectify_in_double(const Step& step) {
  return {map(step, [](double x) { return larger(x, 0); }),
          {map(step, [&](double x) { return step.is_tie(x, 0) ? unknown : (x > 0 ? 1.0 : 0.0); })}};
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

/// A public operand with elements that are beyond every number of the ring.
struct FarBound {
  /// 0 or 1.
  std::size_t operand;
  /// True at those elements.
  Array is_far;
  /// The operand with zeros there.
  Array near;
};

/// `counts` tells by its sign whether an element that is so large may be set aside.
std::optional<FarBound> far_bound(const Call& call, bool (*counts)(double)) {
  if (call.operands[0].is_public() == call.operands[1].is_public()) return std::nullopt;
  const std::size_t operand = call.operands[0].is_public() ? 0 : 1;
  const Array& bound = call.operands[operand].clear();
  const int scale = ops::home_scale(call.context, call.operand_dtype);
  const double end = std::ldexp(1.0, call.context.widest() - scale);
  const Numbers numbers = bound.astype(DType::float64).to_vector<double>();
  const auto is_far = [&](double x) { return std::fabs(x) >= end && counts(x); };
  if (std::ranges::none_of(numbers, is_far)) return std::nullopt;

  std::vector<bool> flags(numbers.size());
  std::vector<std::byte> bytes(bound.bytes().begin(), bound.bytes().end());
  const std::size_t size = element_size(bound.dtype());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    flags[i] = is_far(numbers[i]);
    if (flags[i]) std::fill_n(&bytes[i * size], size, std::byte{0});
  }
  return FarBound{operand, Array(bound.shape(), flags),
                  Array(bound.dtype(), bound.shape(), std::move(bytes))};
}

using PairRule = ops::Value (*)(const ops::Context&, const ops::Value&, const ops::Value&);

/// `rule`, except that the result is `outcome` where the bound is far.
ops::Value run_within(const Call& call, PairRule rule, const FarBound& bound,
                      const ops::Value& outcome) {
  const ops::Value near = bound.operand == 0 ? rule(call.context, bound.near, call.operands[1])
                                             : rule(call.context, call.operands[0], bound.near);
  return ops::where(call.context, bound.is_far, outcome, near);
}

/// Every number of the ring compares with a far bound as zero does.
template <PairRule Function, class Relation>
ops::Value run_comparison(const Call& call) {
  const std::optional<FarBound> bound = far_bound(call, [](double /*x*/) { return true; });
  if (!bound) return run_binary<Function>(call);
  const Array numbers = call.operands[bound->operand].clear().astype(DType::float64);
  std::vector<bool> answers;
  for (const double x : numbers_of(numbers))
    answers.push_back(bound->operand == 0 ? Relation()(x, 0.0) : Relation()(0.0, x));
  return run_within(call, Function, *bound, Array(numbers.shape(), answers));
}

/// `Keeps` holds between zero and a far bound that leaves the other operand as it is.
template <PairRule Function, class Keeps>
ops::Value run_extreme(const Call& call) {
  const std::optional<FarBound> bound = far_bound(call, [](double x) { return Keeps()(0.0, x); });
  if (!bound) return run_binary<Function>(call);
  return run_within(call, Function, *bound, call.operands[1 - bound->operand]);
}

}  // namespace

std::vector<Operator> comparison_operators() {
  return {
      {.name = "less",
       .operands = 2,
       .infer = infer_comparison,
       .run = run_comparison<ops::less, std::less<>>,
       .reference = portable(compare<std::less<>>),
       .range = compares(Result::whole),
       .cost = per_element({.comparisons = 1}),
       .examples = two_numbers},
      {.name = "less_equal",
       .operands = 2,
       .infer = infer_comparison,
       .run = run_comparison<ops::less_equal, std::less_equal<>>,
       .reference = portable(compare<std::less_equal<>>),
       .range = compares(Result::whole),
       .cost = per_element({.comparisons = 1}),
       .examples = two_numbers},
      {.name = "equal",
       .operands = 2,
       .infer = infer_comparison,
       .run = run_comparison<ops::equal, std::equal_to<>>,
       .reference = portable(compare<std::equal_to<>>),
       .range = compares(Result::whole),
       .cost = per_element({.comparisons = 2}),
       .examples = two_numbers},
      {.name = "maximum",
       .operands = 2,
       .infer = infer_binary,
       .run = run_extreme<ops::maximum, std::greater<>>,
       .reference = portable(each_pair(larger)),
       .range = compares(Result::any),
       .cost = per_element({.comparisons = 1}),
       .examples = two_numbers},
      {.name = "minimum",
       .operands = 2,
       .infer = infer_binary,
       .run = run_extreme<ops::minimum, std::less<>>,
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
      {.name = "rectify",
       .operands = 1,
       .infer =
           [](const Request& request) {
             const Type type = infer_unary(request);
             return Results<Type>(type, {{DType::boolean, type.dims}});
           },
       .run =
           [](const Call& call) {
             const auto [values, is_positive] = ops::rectify(call.context, call.operands[0]);
             return Results<ops::Value>(values, {is_positive});
           },
       .reference = portable(rectify_in_double),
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

Tensor record_bounded(std::string_view name, const Tensor& x, const Tensor& y, OpenEnds ends) {
  return record_binary(name, closed(x, ends), closed(y, ends));
}

Tensor record_comparison(std::string_view name, const Tensor& x, const Tensor& y) {
  return record_bounded(name, as_number(x), as_number(y), OpenEnds::both);
}

}  // namespace

Tensor relu(const Tensor& x) { return record("relu", {x}); }

Rectified rectify(const Tensor& x) {
  const Results<Tensor> results = record_all("rectify", {x});
  return {results.first, results.further[0]};
}

Tensor maximum(const Tensor& x, const Tensor& y) {
  return record_bounded("maximum", x, y, OpenEnds::low);
}

Tensor minimum(const Tensor& x, const Tensor& y) {
  return record_bounded("minimum", x, y, OpenEnds::high);
}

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
