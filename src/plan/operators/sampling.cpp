#include "ops/sampling.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/operators/families.h"

namespace tercet::plan {
namespace {

Type infer_sample(const Request& request) {
  Dims dims = require_floating(request, request.operands[0]).dims;
  require(!dims.empty() && fixed_size(request, dims.back()) > 0,
          "sample: the logits {} have no elements to choose from", to_string(dims));
  dims.pop_back();
  require_integer(request, request.operands[1]);
  require_integer(request, request.operands[2]);
  require(request.operands[1].dims.empty() && request.operands[2].dims == dims,
          "sample: it needs one count, and a draw for each row of the logits");
  return {DType::int64, dims};
}

/// Unknown if the answer turns on less than fixed point resolves.
double index_at(Run logits, double count, double draw, double margin) {
  const double point = std::ldexp(draw, -ops::bits_of_a_draw), largest = max_of(logits);
  if (!(count >= 1 && point >= 0 && point < 1) || std::isnan(largest)) return unknown;
  Numbers weights(logits.begin(), logits.end());
  std::ranges::sort(weights, std::greater());
  const auto kept = static_cast<std::size_t>(std::min(count, static_cast<double>(logits.size())));
  const double least = weights[kept - 1];
  if (kept < weights.size() && least - weights[kept] < margin) return unknown;
  std::ranges::transform(logits, weights.begin(),
                         [&](double x) { return x < least ? 0 : std::exp(x - largest); });
  const double total = sum_of(weights);
  double index = 0, left = point;
  for (const double weight : std::span(weights).first(weights.size() - 1)) {
    left -= weight / total;
    if (std::fabs(left) < margin) return unknown;
    if (left >= 0) index += 1;
  }
  return index;
}

Array sample_in_double(const Step& step) {
  const std::int64_t length = step.x().shape().back();
  Numbers result(element_count(step.shape));
  for (std::int64_t row = 0; row < std::ssize(result); ++row) {
    result[row] = index_at(numbers_of(step.x()).subspan(row * length, length),
                           numbers_of(step.operands[1])[0], numbers_of(step.operands[2])[row],
                           step.tie_margin);
  }
  return step.result(result);
}

}  // namespace

std::vector<Operator> sampling_operators() {
  return {
      {.name = "sample",
       .operands = 3,
       .infer = infer_sample,
       .run =
           [](const Call& call) {
             return ops::sample(call.context, call.operands[0], call.operands[1], call.operands[2]);
           },
       .reference = from_libm(sample_in_double),
       .range = {"A count of at least 1, and draws from 0 to 2^30 - 1",
                 {0, 0, "Each chance is off by at most 1 unit, or by 2^-28"},
                 Result::whole},
       .cost =
           [](const Shapes& shapes) {
             Cost cost =
                 cost_per_element(shapes, {.curves = 1.5, .interpolated = 12, .scratch = 7});
             cost.scratch = 7 * cost.largest;
             return cost;
           },
       .examples =
           [](std::int64_t n) {
             return Examples{
                 {{reals({n, n}, -3, 3), wholes({}, 2, 4), wholes({n}, 0, 0x1p30 - 1)}}};
           },
       .domain_fault = "a top_k below 1"},
  };
}

}  // namespace tercet::plan
