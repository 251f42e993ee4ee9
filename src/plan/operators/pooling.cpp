#include <algorithm>
#include <numeric>

#include "base/shapes.h"
#include "ops/pooling.h"
#include "plan/operators/families.h"
#include "plan/operators/windows.h"

namespace tercet {
namespace plan {
namespace {

PoolOptions pool_options_of(const Attributes& attributes) {
  return {window_of(attributes), flag(attributes, "ceil_mode"),
          attributes.lists.contains("count_padding") && flag(attributes, "count_padding")};
}

Attributes pooling(int rank, const Shape& kernel, const PoolOptions& options) {
  Attributes attributes = sliding(rank, options.window);
  attributes.lists["kernel"] = kernel;
  attributes.lists["ceil_mode"] = {options.ceil_mode};
  return attributes;
}

Type infer_max_pool(const Request& request) {
  return {number_type(request), slide_over(request, request.attributes.list("kernel"),
                                           pool_options_of(request.attributes).ceil_mode)};
}

Type infer_average_pool(const Request& request) {
  return require_floating(request, infer_max_pool(request));
}

template <auto Function>
ops::Value run_pool(const Call& call) {
  return Function(call.context, call.operands[0], call.attributes.list("kernel"),
                  pool_options_of(call.attributes));
}

/// `summarise` gets the elements of each window, and how many of its taps are padding.
template <class Summarise>
Array pool(const Step& step, Summarise summarise) {
  const Run image = numbers_of(step.x());
  const auto offsets = offsets_of(spatial_part(step.x().shape()), step.list("kernel"),
                                  window_of(step.attributes), spatial_part(step.shape));
  const std::int64_t area = element_count(spatial_part(step.x().shape()));
  const std::int64_t places = element_count(spatial_part(step.shape));
  Numbers result(element_count(step.shape));
  Numbers elements;
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    elements.clear();
    std::size_t padded = 0;
    for (std::int64_t tap = i % places; tap < std::ssize(offsets); tap += places) {
      if (offsets[tap] >= 0) elements.push_back(image[i / places * area + offsets[tap]]);
      if (offsets[tap] == padding) ++padded;
    }
    result[i] = summarise(elements, padded);
  }
  return step.result(result);
}

Array max_pool_in_double(const Step& step) {
  return pool(step, [](const Numbers& elements, std::size_t) {
    return std::accumulate(elements.begin(), elements.end(), -HUGE_VAL, larger);
  });
}

Array average_pool_in_double(const Step& step) {
  const bool counts_padding = step.number("count_padding") == 1;
  return pool(step, [&](const Numbers& elements, std::size_t padded) {
    return std::accumulate(elements.begin(), elements.end(), 0.0) /
           static_cast<double>(elements.size() + (counts_padding ? padded : 0));
  });
}

/// The windows of one axis at a time are stacked.
Cost with_windows(const Shapes& shapes, Cost cost) {
  double overlap = 1;
  for (std::size_t axis = 0; const std::int64_t size : shapes.attributes.list("kernel"))
    overlap =
        std::max(overlap, extent({size}) / extent({shapes.attributes.list("strides")[axis++]}));
  cost.largest = overlap * std::max(cost.largest, padded_extent(shapes));
  cost.operations = operations_of_a_comparison * cost.largest;
  return cost;
}

Cost max_pool_cost(const Shapes& shapes) {
  const Attributes& attributes = shapes.attributes;
  const double overlap =
      extent({attributes.list("kernel")[0]}) / extent({attributes.list("strides")[0]});
  return with_windows(shapes, contest_cost(shapes, overlap));
}

Examples pool_examples(std::int64_t n, bool is_average) {
  const Window padded{.pads_before = {1, 1}, .pads_after = {1, 1}};
  Examples examples{{{reals({1, 1, n, n})}, pooling(4, {2, 2}, {{.strides = {2, 2}}})},
                    {{reals({2, 2, n, n})}, pooling(4, {3, 3}, {padded})}};
  for (Example& example : examples) {
    if (is_average) example.attributes.lists["count_padding"] = {0};
  }
  return examples;
}

}  // namespace

std::vector<Operator> pooling_operators() {
  return {
      {.name = "max_pool",
       .operands = {1,
                    {"kernel", "strides", "dilations", "pads_before", "pads_after", "ceil_mode"}},
       .infer = infer_max_pool,
       .run = run_pool<ops::max_pool>,
       .reference = portable(max_pool_in_double),
       .range = compares(Result::any),
       .cost = max_pool_cost,
       .examples = [](std::int64_t n) { return pool_examples(n, false); }},
      {.name = "average_pool",
       .operands = {1,
                    {"kernel", "strides", "dilations", "pads_before", "pads_after", "ceil_mode",
                     "count_padding"}},
       .infer = infer_average_pool,
       .run = run_pool<ops::average_pool>,
       .reference = portable(average_pool_in_double),
       .range = {"A sum that fits", {2, 1e-8}, Result::any},
       .cost = [](const Shapes& shapes) { return with_windows(shapes, linear_cost(shapes)); },
       .examples = [](std::int64_t n) { return pool_examples(n, true); }},
  };
}

}  // namespace plan

using namespace plan;

Tensor max_pool(const Tensor& x, const Shape& kernel, const PoolOptions& options) {
  return record("max_pool", {x}, pooling(x.rank(), kernel, options));
}

Tensor average_pool(const Tensor& x, const Shape& kernel, const PoolOptions& options) {
  Attributes attributes = pooling(x.rank(), kernel, options);
  attributes.lists["count_padding"] = {options.count_padding};
  return record("average_pool", {floating(x)}, attributes);
}

}  // namespace tercet
