#include "tercet/trees.h"

#include "base/dtype.h"
#include "base/encodings.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ops/trees.h"
#include "plan/operators/families.h"
#include "plan/operators/ranks.h"

namespace tercet::plan {
namespace {

Type infer_reached_leaves(const Request& request) {
  const Type &margins = request.operands[0], &expected = request.operands[2];
  require_integer(request, margins);
  require_integer(request, expected);
  const std::int64_t bits = request.attributes.number("bits");
  require(bits >= 8 && bits <= 32, "reached_leaves: it counts in 8 to 32 bits, not {}", bits);
  require(margins.dims.size() == 2, "reached_leaves: the margins are [nodes, rows], not {}",
          to_string(margins.dims));
  const std::int64_t nodes = fixed_size(request, margins.dims[0]);
  const std::int64_t leaves = count_ranked(request, expected);
  require(
      nodes > 0 && leaves > 0 && count_ranked(request, request.operands[1]) == 3 * nodes + leaves,
      "reached_leaves: the tour needs three ranks for each node, and one for each leaf");
  return {DType::boolean, {leaves, margins.dims[1]}};
}

Array reached_leaves_in_double(const Step& step) {
  const std::size_t nodes = step.x().shape()[0], columns = step.shape[1];
  const double modulus = std::ldexp(1, static_cast<int>(step.number("bits")));
  Numbers result(element_count(step.shape), unknown), sums(columns);
  for (const std::size_t row : rows_in_order({step.operands[1].to_vector<double>()})) {
    for (std::size_t i = 0; i < columns; ++i) {
      if (row < 3 * nodes) {
        const double margin = numbers_of(step.x())[row % nodes * columns + i];
        sums[i] += std::isnan(margin) ? unknown : margin < 0 ? 0 : row / nodes == 1 ? 2 : -1;
        continue;
      }
      const double lead = numbers_of(step.operands[2])[row - 3 * nodes] - sums[i];
      const double wrapped = lead - modulus * std::floor(lead / modulus);
      if (!std::isnan(lead))
        result[(row - 3 * nodes) * columns + i] = wrapped < modulus / 2 ? 1 : 0;
    }
  }
  return step.result(result);
}

/// Rounds a tie away from zero.
double float32_order_in_double(double x) {
  const auto nearest = static_cast<float>(std::nextafter(x, 2 * x));
  return float32_order(nearest);
}

}  // namespace

std::vector<Operator> tree_operators() {
  return {
      {.name = "float32_order",
       .operands = 1,
       .infer =
           [](const Request& request) {
             return Type{DType::int32, infer_real_unary(request).dims};
           },
       .run = run_unary<ops::float32_order>,
       .reference = portable(each(float32_order_in_double)),
       .range = {"Half of the range", {}, Result::whole},
       .cost = per_element({.comparisons = 3}),
       .examples = one_real(-20, 20),
       .arithmetic = Arithmetic::power},
      {.name = "reached_leaves",
       .operands = {3, {"bits"}},
       .infer = infer_reached_leaves,
       .run = [](const Call& call) -> ops::Value {
         if (call.shape[1] == 0) return array_of_zeros(DType::boolean, call.shape);
         return ops::reached_leaves(
             call.context, call.operands[0], *ops::ranks_of(call.context, call.operands[1]),
             call.operands[2], static_cast<int>(call.attributes.number("bits")));
       },
       .reference = portable(reached_leaves_in_double),
       .range = {"Margins below 2^32", {}, Result::whole},
       .cost = per_element({.comparisons = 4, .scratch = 4}),
       .examples =
           [](std::int64_t n) {
             return Examples{
                 {{wholes({n, n}), wholes({4 * n}), wholes({n}, -2, 2)}, {{{"bits", {8}}}}}};
           }},
  };
}

}  // namespace tercet::plan

namespace tercet {

Tensor reached_leaves(const Tensor& margins, const Tensor& tour, const Tensor& expected, int bits) {
  return plan::record("reached_leaves", {margins, tour, expected}, {{{"bits", {bits}}}});
}

}  // namespace tercet
