#include "ops/attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "plan/operators/families.h"
#include "tercet/functions.h"

namespace tercet {
namespace plan {
namespace {

enum AttentionOperand { queries, keys, values, visible, bias, scale };

template <class Sizes>
Sizes stack_of(const Sizes& matrices) {
  return {matrices.begin(), matrices.end() - 2};
}

Type infer_attention(const Request& request) {
  const Dims& q = request.operands[queries].dims;
  const Dims& k = request.operands[keys].dims;
  const Dims& v = request.operands[values].dims;
  const auto require_suited = [&](bool condition) {
    require(condition,
            "attention: the queries {}, the keys {} and the values {} do not suit each other",
            to_string(q), to_string(k), to_string(v));
  };
  require_suited(std::min({q.size(), k.size(), v.size()}) >= 2);
  require_suited(q.back() == k.back() && k.end()[-2] == v.end()[-2]);
  const std::optional<Dims> pairs = broadcast_dims(stack_of(q), stack_of(k));
  require_suited(pairs.has_value());
  std::optional<Dims> dims = broadcast_dims(pairs.value(), stack_of(v));
  require_suited(dims.has_value());
  Dims scores = pairs.value();
  scores.insert(scores.end(), {fixed_size(request, q.end()[-2]), fixed_size(request, k.end()[-2])});
  fixed_size(request, q.back());
  element_count(at_batch(scores, 1));

  const DType dtype = require_floating(request, request.operands[queries]).dtype;
  for (const AttentionOperand index : {keys, values, bias})
    require(request.operands[index].dtype == dtype, "attention: its operands differ in type");
  require_truth(request, request.operands[visible]);
  for (const AttentionOperand index : {visible, bias}) {
    require(broadcast_dims(scores, request.operands[index].dims) == scores,
            "attention: a mask or bias of shape {} does not broadcast to the scores {}",
            to_string(request.operands[index].dims), to_string(scores));
  }
  require(request.operands[scale].dims.empty(), "attention: the scale must be one number");
  const std::int64_t diagonal = request.attributes.number("diagonal");
  require(diagonal >= -most_elements && diagonal <= most_elements,
          "attention: the diagonal must be at most 2^40 in size");
  dims.value().insert(dims.value().end(), {q.end()[-2], v.back()});
  return {dtype, dims.value()};
}

ops::Value run_attention(const Call& call) {
  const std::span<const ops::Value> x = call.operands;
  const double factor = x[scale].is_public() ? x[scale].clear().to_vector<double>()[0] : 0;
  require(factor > 0, "attention: the scale must be a public constant above 0");
  ops::Context context = call.context;
  if (call.dtype == DType::float64) context.narrowed_bits = 0;  // only a network's scores are small
  return ops::attend(context, {x[queries], x[keys], x[values], x[visible], x[bias], factor,
                               call.attributes.number("diagonal")});
}

Array attention_in_double(const Step& step) {
  const std::int64_t count = step.shape.end()[-2], features = step.shape.back();
  const std::int64_t length = step.operands[keys].shape().end()[-2],
                     depth = step.x().shape().back();
  const auto stacked = [&](AttentionOperand index, std::int64_t rows, std::int64_t columns) {
    Shape shape = stack_of(step.shape);
    shape.insert(shape.end(), {rows, columns});
    return broadcast(step.operands[index], shape);
  };
  const Array q = stacked(queries, count, depth), k = stacked(keys, length, depth);
  const Array v = stacked(values, length, features);
  const Array flags = stacked(visible, count, length), added = stacked(bias, count, length);
  const double factor = numbers_of(step.operands[scale])[0];
  const std::int64_t diagonal = step.number("diagonal");

  Numbers result(element_count(step.shape)), weights(length);
  for (std::int64_t row = 0; row < std::ssize(result) / features; ++row) {
    const std::int64_t first_key = row / count * length;
    for (std::int64_t j = 0; j < length; ++j) {
      const Run query = numbers_of(q).subspan(row * depth, depth);
      const double score =
          factor * std::inner_product(query.begin(), query.end(),
                                      numbers_of(k).data() + (first_key + j) * depth, 0.0);
      const double flag = j > row % count + diagonal ? 0 : numbers_of(flags)[row * length + j];
      weights[j] = flag == 0 ? -HUGE_VAL : flag * (score + numbers_of(added)[row * length + j]);
    }
    const double largest = length == 0 ? -HUGE_VAL : max_of(weights);
    if (largest == -HUGE_VAL) continue;
    for (double& weight : weights) weight = std::exp(weight - largest);
    const double total = sum_of(weights);
    for (double& weight : weights) weight /= total;
    add_product(weights.data(), numbers_of(v).data() + first_key * features,
                &result[row * features], {1, length, features});
  }
  return step.result(result);
}

Cost attention_cost(const Shapes& shapes) {
  const Shape &k = shapes.operands[keys], &v = shapes.operands[values];
  const double of_a_query = extent(stack_of(shapes.result)) * extent({k.end()[-2]});
  const double scores = of_a_query * extent({shapes.result.end()[-2]});
  const double at_once = std::min(scores, std::max<double>(ops::most_scores, of_a_query));
  Cost cost = product_cost(shapes);
  cost.curves = 1.3 * at_once;
  cost.interpolated = 11 * at_once;
  cost.scratch = 8 * at_once;
  cost.largest = std::max(cost.largest, at_once);
  cost.multiply_adds = scores * (extent({k.back()}) + extent({v.back()}));
  cost.operations = cost.multiply_adds + 4 * operations_of_a_comparison * scores;
  return cost;
}

Examples attention_examples(std::int64_t n) {
  const auto number = [](double x) { return Example::Operand{DType::float64, {}, x, x, true}; };
  const Example::Operand all{DType::boolean, {}, 1, 1, true};
  return {{{reals({n, n}, -1, 1), reals({n, n}, -1, 1), reals({n, n}, -1, 1), all, number(0),
            number(0.125)},
           {{{"diagonal", {n}}}}},
          {{reals({2, 5 * n, 3}, -2, 2), reals({1, 5 * n, 3}, -2, 2), reals({2, 5 * n, 2}, -1, 1),
            truths({2, 1, 5 * n}), reals({5 * n, 5 * n}), number(0.3)},
           {{{"diagonal", {-1}}}}}};
}

Type infer_append(const Request& request) {
  require(!request.operands[0].dims.empty(), "append: a cache must have an axis");
  return require_floating(request, operator_named("concatenate").infer(request).first);
}

}  // namespace

std::vector<Operator> attention_operators() {
  return {
      {.name = "attention",
       .operands = {6, {"diagonal"}},
       .infer = infer_attention,
       .run = run_attention,
       .reference = from_libm(attention_in_double),
       .range = {"Queries and keys that can be multiplied, values below 4,096, and in single "
                 "precision scores too",
                 {8, 0, "8 units, times the largest value if that is above 1", values},
                 Result::any},
       .cost = attention_cost,
       .examples = attention_examples},
      {.name = "append",
       .operands = {2, {"axis"}},
       .infer = infer_append,
       .run =
           [](const Call& call) {
             return ops::append(call.context, call.operands[0], call.operands[1],
                                call.attributes.number("axis"));
           },
       .reference = portable([](const Step& step) {
         return operator_named("concatenate").reference.compute(step).first;
       }),
       .range = {"Rows of d numbers below 4,096/sqrt(d)", {}, Result::any},
       .cost = product_cost,
       .examples =
           [](std::int64_t n) {
             return Examples{{{reals({n, n}), reals({2, n})}, {{{"axis", {0}}}}}};
           }},
  };
}

}  // namespace plan

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values,
                 const AttentionOptions& options) {
  using plan::common_type;
  require(queries.rank() >= 2 && keys.rank() >= 2,
          "attention: it needs matrices of queries and keys");
  const DType dtype =
      common_type(plan::floating(queries).dtype(), common_type(keys.dtype(), values.dtype()));
  const double scale = options.scale.value_or(
      1 / std::sqrt(std::max<std::int64_t>(queries.dims().back().factor(), 1)));
  require(scale > 0 && std::isfinite(scale), "attention: the scale must be above 0");
  const Tensor visible = options.visible.value_or(constant(Array::scalar(true)));
  const Tensor bias = options.bias.value_or(constant(Array::scalar(0.0)));
  return plan::record(
      "attention",
      {astype(queries, dtype), astype(keys, dtype), astype(values, dtype), visible,
       cast(bias, dtype), constant(Array::scalar(scale))},
      {{{"diagonal", {options.diagonal.value_or(keys.dims().end()[-2].factor())}}}});
}

}  // namespace tercet
