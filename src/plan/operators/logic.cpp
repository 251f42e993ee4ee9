#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "ops/logic.h"
#include "plan/operators/families.h"

namespace tercet {
namespace plan {
namespace {

Type infer_logical(const Request& request) {
  for (const Type& operand : request.operands) require_truth(request, operand);
  return {DType::boolean, broadcast_operands(request)};
}

Type infer_where(const Request& request) {
  require_truth(request, request.operands[0]);
  const DType x = request.operands[1].dtype, y = request.operands[2].dtype;
  require(x == y, "where: the types {} and {} differ", name_of(x), name_of(y));
  return {x, broadcast_operands(request)};
}

Array where_in_double(const Step& step) {
  Numbers result = broadcast(step.operands[0], step.shape).to_vector<double>();
  const Array x = broadcast(step.operands[1], step.shape);
  const Array y = broadcast(step.operands[2], step.shape);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (!std::isnan(result[i])) result[i] = numbers_of(result[i] != 0 ? x : y)[i];
  }
  return step.result(result);
}

Examples two_truths(std::int64_t n) { return {{{truths({n, n}), truths({n, n})}}}; }

}  // namespace

std::vector<Operator> logical_operators() {
  return {
      {.name = "logical_not",
       .operands = 1,
       .infer = infer_logical,
       .run = run_unary<ops::logical_not>,
       .reference = portable(each([](double x) { return 1 - x; })),
       .range = exact(Result::polynomial),
       .cost = linear_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{truths({n, n})}}};
           }},
      {.name = "logical_and",
       .operands = 2,
       .infer = infer_logical,
       .run = run_binary<ops::logical_and>,
       .reference = portable(each_pair([](double x, double y) { return x * y; })),
       .range = exact(Result::polynomial),
       .cost = product_cost,
       .examples = two_truths},
      {.name = "logical_xor",
       .operands = 2,
       .infer = infer_logical,
       .run = run_binary<ops::logical_xor>,
       .reference = portable(each_pair([](double x, double y) { return std::fabs(x - y); })),
       .range = exact(Result::polynomial),
       .cost = product_cost,
       .examples = two_truths},
      {.name = "where",
       .operands = 3,
       .infer = infer_where,
       .run =
           [](const Call& call) {
             return ops::where(call.context, call.operands[0], call.operands[1], call.operands[2]);
           },
       .reference = portable(where_in_double),
       .range = exact(Result::polynomial),
       .cost = product_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{truths({n, n}), reals({n, n}), reals({n, n})}},
                             {{truths({n, 1}), wholes({n}), wholes({})}}};
           }},
  };
}

}  // namespace plan

using namespace plan;

Tensor logical_not(const Tensor& x) { return record("logical_not", {x}); }

Tensor logical_and(const Tensor& x, const Tensor& y) { return record("logical_and", {x, y}); }

Tensor logical_or(const Tensor& x, const Tensor& y) {
  return logical_not(logical_and(logical_not(x), logical_not(y)));
}

Tensor logical_xor(const Tensor& x, const Tensor& y) { return record("logical_xor", {x, y}); }

Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y) {
  const DType dtype = common_type(x, y);
  return record("where", {condition, astype(x, dtype), astype(y, dtype)});
}

}  // namespace tercet
