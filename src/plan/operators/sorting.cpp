#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/require.h"
#include "ops/sorting.h"
#include "plan/operators/families.h"

namespace tercet {
namespace plan {
namespace {

Type infer_sort(const Request& request) {
  Type result = infer_along_axis(request);
  flag(request.attributes, "descending");
  Dim& dim = result.dims[request.attributes.number("axis")];
  const std::int64_t count = request.attributes.number("count");
  require(count >= 0 && count <= fixed_size(request, dim),
          "{}: an axis of size {} does not have {} elements", request.name, dim.factor(), count);
  dim = count;
  return result;
}

Type infer_argsort(const Request& request) { return {DType::int64, infer_sort(request).dims}; }

/// Of both results, in the order that the attribute `indices_first` says.
template <class T>
Results<T> in_order(const Attributes& attributes, T values, T indices) {
  if (flag(attributes, "indices_first")) std::swap(values, indices);
  return {std::move(values), {std::move(indices)}};
}

template <auto Function>
auto run_sorted(const Call& call) {
  const Attributes& attributes = call.attributes;
  return Function(call.context, call.operands[0], attributes.number("axis"),
                  attributes.number("count"),
                  attributes.number("descending") == 1 ? Order::descending : Order::ascending);
}

Results<ops::Value> run_top_k(const Call& call) {
  const ops::Sorted sorted = run_sorted<ops::sort_with_indices>(call);
  return in_order(call.attributes, sorted.values, sorted.indices);
}

enum class Kept { values, positions };

Array sort_in_double(const Step& step, Kept wanted) {
  const bool descends = step.number("descending") == 1;
  return along(step, step.list("axis"), step.shape, [&](Run run, Target result) {
    std::ranges::fill(result, unknown);
    if (std::isnan(max_of(run))) return;
    std::vector<std::size_t> order(run.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::size_t i, std::size_t j) {
      return descends ? run[i] > run[j] : run[i] < run[j];
    });
    const auto ties_with_next = [&](std::size_t i) {
      return i + 1 < order.size() && step.is_tie(run[order[i]], run[order[i + 1]]);
    };
    for (std::size_t i = 0; i < result.size(); ++i) {
      if (wanted == Kept::values) {
        result[i] = run[order[i]];
      } else if (!ties_with_next(i) && (i == 0 || !ties_with_next(i - 1))) {
        result[i] = static_cast<double>(order[i]);
      }
    }
  });
}

Results<Array> top_k_in_double(const Step& step) {
  return in_order(step.attributes, sort_in_double(step, Kept::values),
                  sort_in_double(step, Kept::positions));
}

Cost sort_cost(const Shapes& shapes) {
  constexpr double bits_of_a_key = 64;
  if (const Shape& shape = shapes.operands[0]; ops::sorts_by_ranks(
          shape, shapes.attributes.number("axis"), shapes.attributes.number("count"))) {
    return ranking_cost(extent(shape), bits_of_a_key, extent(shape));
  }
  // The network lists each pair that it compares along the axis.
  constexpr double words_of_a_pair = 4;
  const double size = extent({shapes.operands[0][shapes.attributes.number("axis")]});
  const double pairs =
      size * std::pow(std::log2(extent({shapes.attributes.number("count")})) + 2, 2) / 4;
  Cost cost = cost_per_element(shapes, {.comparisons = 3});
  cost.operations *= std::pow(std::log2(cost.largest + 1), 2) / 4 + 1;
  cost.largest = std::max(cost.largest, words_of_a_pair * pairs);
  return cost;
}

Examples sort_examples(std::int64_t n) {
  return {{{reals({n, n})}, {{{"axis", {1}}, {"count", {n}}, {"descending", {0}}}}},
          {{wholes({n, n}, -3, 3)}, {{{"axis", {0}}, {"count", {3}}, {"descending", {1}}}}}};
}

Examples top_k_examples(std::int64_t n) {
  Examples examples = sort_examples(n);
  examples[0].attributes.lists["count"] = {5};
  examples[0].attributes.lists["indices_first"] = {0};
  examples[1].attributes.lists["indices_first"] = {1};
  return examples;
}

}  // namespace

std::vector<Operator> sorting_operators() {
  return {
      {.name = "sort",
       .operands = {1, {"axis", "count", "descending"}},
       .infer = infer_sort,
       .run = run_sorted<ops::sort>,
       .reference = portable([](const Step& step) { return sort_in_double(step, Kept::values); }),
       .range = compares(Result::any),
       .cost = sort_cost,
       .examples = sort_examples},
      {.name = "argsort",
       .operands = {1, {"axis", "count", "descending"}},
       .infer = infer_argsort,
       .run = [](const Call& call) { return run_sorted<ops::sort_with_indices>(call).indices; },
       .reference =
           portable([](const Step& step) { return sort_in_double(step, Kept::positions); }),
       .range = compares(Result::whole),
       .cost = sort_cost,
       .examples = sort_examples},
      {.name = "top_k",
       .operands = {1, {"axis", "count", "descending", "indices_first"}},
       .infer =
           [](const Request& request) {
             return in_order(request.attributes, infer_sort(request), infer_argsort(request));
           },
       .run = run_top_k,
       .reference = portable(top_k_in_double),
       .range = compares(Result::any),
       .cost = sort_cost,
       .examples = top_k_examples},
  };
}

}  // namespace plan

using namespace plan;

namespace {

Tensor record_sorted(const char* name, const Tensor& x, std::int64_t axis,
                     std::optional<std::int64_t> count, Order order) {
  axis = from_front(name, x, axis);
  return record(name, {x},
                {{{"axis", {axis}},
                  {"count", {count.value_or(x.dims()[axis].factor())}},
                  {"descending", {order == Order::descending}}}});
}

}  // namespace

Tensor sort(const Tensor& x, std::int64_t axis, Order order) {
  return record_sorted("sort", x, axis, {}, order);
}

Tensor argsort(const Tensor& x, std::int64_t axis, Order order) {
  return record_sorted("argsort", x, axis, {}, order);
}

// A pass makes one `top_k` of the two if both are used.
TopK top_k(const Tensor& x, std::int64_t count, std::int64_t axis, Order order) {
  return {record_sorted("sort", x, axis, count, order),
          record_sorted("argsort", x, axis, count, order)};
}

}  // namespace tercet
