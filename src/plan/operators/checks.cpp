#include "tercet/checks.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/guard.h"
#include "ops/pieces.h"
#include "plan/operators/families.h"

namespace tercet {
namespace plan {
namespace {

struct Check {
  std::string_view name, fault;
};

/// In the order of `Requirement`.
constexpr std::array<Check, 4> checks{{
    {"require_table",
     "a table that passes its capacity or fails `validate`, or that has missing values or "
     "padding where a tensor can have none"},
    {"require_known",
     "a value outside the known categories or bins, or a NaN that a model does not impute"},
    {"require_converged",
     "an iteration that has not converged, as in a regression whose classes are fully separated"},
    {"require_ordered", "edges that neither rise nor fall throughout"},
}};

constexpr std::string_view singular =
    "a matrix that is singular, or too nearly so for the precision";
constexpr int fewest_pivot_bits = 14, smallest_pivot_exponent = -40;

/// The first operand, if all of the second is at least `least`.
Reference unless_below(double least) {
  const auto compute = [least](const Step& step) {
    const bool passes =
        std::ranges::all_of(numbers_of(step.operands[1]), [&](double x) { return x >= least; });
    return passes ? step.x() : step.result(Numbers(step.x().size(), unknown));
  };
  return portable(compute);
}

Operator check_of_truths(const Check& check) {
  const auto run = [fault = check.fault](const Call& call) {
    const ops::Context& context = call.context;
    const ops::Share bits = call.operands[1].secret(context).share;
    if (context.guard != nullptr) {
      context.guard->require_bits(context, bits);
    } else {
      context.protocol.assume_non_negative(bits - ops::whole(context, 1), fault);
    }
    return call.operands[0];
  };
  return {.name = check.name,
          .operands = 2,
          .infer =
              [](const Request& request) {
                require_truth(request, request.operands[1]);
                return request.operands[0];
              },
          .run = run,
          .reference = unless_below(1),
          .range = {"A condition that is true throughout", {}, Result::any},
          .cost = linear_cost,
          .examples =
              [](std::int64_t n) {
                return Examples{{{reals({n, n}), {DType::boolean, {n}, 1, 1}}}};
              },
          .domain_fault = check.fault};
}

ops::Value run_require_regular(const Call& call) {
  const ops::Context& context = call.context;
  ops::require_room(context, fewest_pivot_bits + 1, "a check of a matrix");
  const int least = std::max(fewest_pivot_bits, context.frac_bits + smallest_pivot_exponent);
  require_domain(context, settle(context, call.operands[1]).share - ops::unit(context, least),
                 singular);
  return call.operands[0];
}

ops::Value run_require_maskable(const Call& call) {
  const ops::Value& x = call.operands[0];
  const auto bits = static_cast<int>(call.attributes.number("bits"));
  if (!x.is_public()) fitted(call.context, x, bits + settle(call.context, x).scale);
  return x;
}

Array unless_too_large_to_mask(const Step& step) {
  const double half = std::ldexp(1, static_cast<int>(step.attributes.number("bits")) - 1);
  const bool fails =
      std::ranges::any_of(numbers_of(step.x()), [&](double x) { return std::fabs(x) > half; });
  return fails ? step.result(Numbers(step.x().size(), unknown)) : step.x();
}

Type infer_require_maskable(const Request& request) {
  require_floating(request, request.operands[0]);
  const std::int64_t bits = request.attributes.number("bits");
  require(bits >= 8 && bits <= 1024, "require_maskable: a mask must be from -2^8 to -2^1024");
  return request.operands[0];
}

// An honest owner has checked its column already, so this costs nothing unless holders may cheat.
ops::Value run_require_bounds(const Call& call) {
  const ops::Context& context = call.context;
  if (!context.checks_owners || context.guard == nullptr || call.operands[0].is_public())
    return call.operands[0];
  const ops::Secret x = settle(context, call.operands[0]);
  const ops::Share present = call.operands[1].secret(context).share;
  const std::int64_t low = call.attributes.number("low"), high = call.attributes.number("high");
  const auto where_present = [&](std::int64_t bound) {
    return present * encode(context, Array(Shape{}, std::vector{bound}), x.home, "a bound");
  };
  const int width = std::max(x.width, ops::growth_of(std::max(-low, high)) + x.home + 1) + 1;
  const ops::Context narrow = context.in(std::clamp(width, 8, context.ring_bits()));
  for (const ops::Share& margin : {x.share - where_present(low), where_present(high) - x.share})
    context.guard->require_non_negative(narrow, resized(context, margin, narrow));
  return call.operands[0];
}

Type infer_require_bounds(const Request& request) {
  constexpr std::int64_t largest = std::int64_t{1} << 53;
  require_truth(request, request.operands[1]);
  const std::int64_t low = request.attributes.number("low");
  const std::int64_t high = request.attributes.number("high");
  require(low >= -largest && low <= high && high <= largest,
          "require_bounds: the bounds must rise, and be at most 2^53 in size");
  require(request.operands[1].dims.empty() || request.operands[1].dims == request.operands[0].dims,
          "require_bounds: there must be one truth value, or one for each number");
  return request.operands[0];
}

}  // namespace

std::vector<Operator> checking_operators() {
  std::vector<Operator> all;
  std::ranges::transform(checks, std::back_inserter(all), check_of_truths);
  all.push_back({.name = "require_regular",
                 .operands = 2,
                 .infer =
                     [](const Request& request) {
                       require_floating(request, request.operands[1]);
                       return request.operands[0];
                     },
                 .run = run_require_regular,
                 .reference = unless_below(std::ldexp(1, smallest_pivot_exponent)),
                 .range = {"Sizes of at least 2^14 units and 2^-40", {}, Result::any},
                 .cost = per_element({.comparisons = 1}),
                 .examples =
                     [](std::int64_t n) {
                       return Examples{{{reals({n, n}), reals({n}, 1, 2)}}};
                     },
                 .domain_fault = singular});
  all.push_back(
      {.name = "require_maskable",
       .operands = {1, {"bits"}},
       .infer = infer_require_maskable,
       .run = run_require_maskable,
       .reference = portable(unless_too_large_to_mask),
       .range = {"Sizes below an eighth of the number that stands for -infinity", {}, Result::any},
       .cost = linear_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n})}, {{{"bits", {44}}}}}};
           },
       .domain_fault = "a number that is too large beside a mask of -infinity"});
  all.push_back({.name = "require_bounds",
                 .operands = {2, {"low", "high"}},
                 .infer = infer_require_bounds,
                 .run = run_require_bounds,
                 .reference = portable([](const Step& step) { return step.x(); }),
                 .range = {"Numbers within the bounds where present, and else 0", {}, Result::any},
                 .cost = linear_cost,
                 .examples =
                     [](std::int64_t n) {
                       return Examples{{{{DType::int64, {n}, 2, 9}, {DType::boolean, {n}, 1, 1}},
                                        {{{"low", {2}}, {"high", {9}}}}}};
                     },
                 .domain_fault = "an owner's value outside the bounds of its column"});
  return all;
}

}  // namespace plan

Tensor requiring(const Tensor& x, const Tensor& condition, Requirement kind) {
  return plan::record(plan::checks.at(static_cast<std::size_t>(kind)).name, {x, condition});
}

Tensor requiring_bounds(const Tensor& x, const Tensor& is_present, std::int64_t low,
                        std::int64_t high) {
  return plan::record("require_bounds", {x, is_present}, {{{"low", {low}}, {"high", {high}}}});
}

Tensor requiring_maskable(const Tensor& x, double masking_number) {
  return plan::record("require_maskable", {x}, {{{"bits", {std::ilogb(masking_number)}}}});
}

Tensor requiring_regular(const Tensor& x, const Tensor& sizes) {
  return plan::record("require_regular", {x, plan::floating(sizes)});
}

}  // namespace tercet
