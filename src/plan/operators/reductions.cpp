#include <algorithm>
#include <numeric>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/arithmetic.h"
#include "ops/comparison.h"
#include "plan/operators/families.h"

namespace tercet {
namespace plan {
namespace {

Type infer_reduce(const Request& request) {
  const Shape& axes = request.attributes.list("axes");
  require(std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end(),
          "{}: the axes {} must differ and be in order", request.name, to_string(axes));
  Dims dims = request.operands[0].dims;
  for (const std::int64_t axis : axes) dims[checked_axis(request, axis)] = 1;
  if (!flag(request.attributes, "keep")) {
    for (std::size_t i = axes.size(); i-- > 0;) dims.erase(dims.begin() + axes[i]);
  }
  return {number_type(request), dims};
}

Type infer_mean(const Request& request) { return require_floating(request, infer_reduce(request)); }

Type infer_argmax(const Request& request) {
  request.attributes.number("axes");
  flag(request.attributes, "last");
  return {DType::int64, infer_reduce(request).dims};
}

template <auto Function>
ops::Value run_reduction(const Call& call) {
  return Function(call.context, call.operands[0], call.attributes.list("axes"));
}

ops::Value run_argmax(const Call& call, const ops::Value& x) {
  const Ties ties = call.attributes.number("last") == 1 ? Ties::last : Ties::first;
  return ops::argmax(call.context, x, call.attributes.number("axes"), ties);
}

template <class Summarise>
Array reduce(const Step& step, Summarise summarise) {
  Shape shape = step.x().shape();
  for (const std::int64_t axis : step.list("axes")) shape[axis] = 1;
  return along(step, step.list("axes"), shape,
               [&](Run run, Target result) { result[0] = summarise(run); });
}

Array position_of(const Step& step, double (*best_of)(Run)) {
  const bool takes_last = step.number("last") == 1;
  return reduce(step, [&](Run run) {
    const double best = best_of(run);
    const auto rivals = std::ranges::count_if(run, [&](double x) { return step.is_tie(best, x); });
    if (std::isnan(best) || rivals > 1) return unknown;
    return static_cast<double>(takes_last
                                   ? run.rend() - std::find(run.rbegin(), run.rend(), best) - 1
                                   : std::ranges::find(run, best) - run.begin());
  });
}

Array cumsum_in_double(const Step& step) {
  return along(step, step.list("axis"), step.shape, [](Run run, Target result) {
    std::partial_sum(run.begin(), run.end(), result.begin());
  });
}

Cost row_contest_cost(const Shapes& shapes) { return contest_cost(shapes, 1); }

}  // namespace

std::vector<Operator> reducing_operators() {
  const Attributes each_row{{{"axes", {1}}, {"keep", {0}}}};
  const Attributes first_of_each_row{{{"axes", {1}}, {"keep", {0}}, {"last", {0}}}};
  return {
      {.name = "sum",
       .operands = {1, {"axes", "keep"}},
       .infer = infer_reduce,
       .run = run_reduction<ops::sum>,
       .reference = portable([](const Step& step) { return reduce(step, sum_of); }),
       .range = {"A result that fits", {}, Result::polynomial},
       .cost = linear_cost,
       .examples = one_number(each_row),
       .arithmetic = Arithmetic::sum},
      {.name = "mean",
       .operands = {1, {"axes", "keep"}},
       .infer = infer_mean,
       .run = run_reduction<ops::mean>,
       .reference = portable([](const Step& step) { return reduce(step, mean_of); }),
       .range = {"A sum that fits", {2, 1e-9}, Result::any},
       .cost = per_element({}),
       .examples = one_real(-20, 20, each_row),
       .arithmetic = Arithmetic::sum},
      {.name = "cumsum",
       .operands = {1, {"axis"}},
       .infer = infer_along_axis,
       .run =
           [](const Call& call) {
             return ops::cumsum(call.context, call.operands[0], call.attributes.number("axis"));
           },
       .reference = portable(cumsum_in_double),
       .range = {"A result that fits", {}, Result::polynomial},
       .cost = linear_cost,
       .examples = one_number({{{"axis", {1}}}}),
       .arithmetic = Arithmetic::sum},
      {.name = "max",
       .operands = {1, {"axes", "keep"}},
       .infer = infer_reduce,
       .run = run_reduction<ops::max>,
       .reference = portable([](const Step& step) { return reduce(step, max_of); }),
       .range = compares(Result::any),
       .cost = row_contest_cost,
       .examples = one_number(each_row)},
      {.name = "min",
       .operands = {1, {"axes", "keep"}},
       .infer = infer_reduce,
       .run = run_reduction<ops::min>,
       .reference = portable([](const Step& step) { return reduce(step, min_of); }),
       .range = compares(Result::any),
       .cost = row_contest_cost,
       .examples = one_number(each_row)},
      {.name = "argmax",
       .operands = {1, {"axes", "keep", "last"}},
       .infer = infer_argmax,
       .run = [](const Call& call) { return run_argmax(call, call.operands[0]); },
       .reference = portable([](const Step& step) { return position_of(step, max_of); }),
       .range = compares(Result::whole),
       .cost = row_contest_cost,
       .examples = one_number(first_of_each_row)},
      {.name = "argmin",
       .operands = {1, {"axes", "keep", "last"}},
       .infer = infer_argmax,
       .run =
           [](const Call& call) {
             return run_argmax(call, ops::reversed(call.context, call.operands[0]));
           },
       .reference = portable([](const Step& step) { return position_of(step, min_of); }),
       .range = compares(Result::whole),
       .cost = row_contest_cost,
       .examples = one_number(first_of_each_row)},
  };
}

}  // namespace plan

using namespace plan;

namespace {

Attributes reduction(const char* name, const Tensor& x, const Axes& axes, KeepDims keep) {
  Axes sorted = from_front(name, x, axes);
  std::ranges::sort(sorted);
  return {{{"axes", sorted}, {"keep", {keep == KeepDims::yes}}}};
}

Tensor record_best(const char* name, const Tensor& x, std::int64_t axis, KeepDims keep, Ties ties) {
  Attributes attributes = reduction(name, x, {axis}, keep);
  attributes.lists["last"] = {ties == Ties::last};
  return record(name, {x}, attributes);
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, KeepDims keep) {
  const Tensor terms = x.dtype() == DType::boolean ? astype(x, DType::int64) : x;
  return record("sum", {terms}, reduction("sum", x, axes, keep));
}

Tensor mean(const Tensor& x, const Axes& axes, KeepDims keep) {
  return record("mean", {floating(x)}, reduction("mean", x, axes, keep));
}

Tensor variance(const Tensor& x, const Axes& axes, KeepDims keep, std::int64_t correction) {
  const Tensor deviations = x - mean(x, axes, KeepDims::yes);
  Tensor biased = mean(deviations * deviations, axes, keep);
  if (correction == 0) return biased;
  Dims counted;
  for (const std::int64_t axis : from_front("variance", x, axes)) counted.push_back(x.dims()[axis]);
  const Dim count = product_of(counted, "variance");
  require(!count.is_open(), "variance: a correction needs a fixed {} size", count.name());
  require(count.factor() > correction, "variance: a correction of {} needs more than {} elements",
          correction, count.factor());
  const auto size = static_cast<double>(count.factor());
  return biased * (size / (size - static_cast<double>(correction)));
}

Tensor cumsum(const Tensor& x, std::int64_t axis) {
  const Tensor terms = x.dtype() == DType::boolean ? astype(x, DType::int64) : x;
  return record("cumsum", {terms}, {{{"axis", {from_front("cumsum", x, axis)}}}});
}

Tensor max(const Tensor& x, const Axes& axes, KeepDims keep) {
  return record("max", {x}, reduction("max", x, axes, keep));
}

Tensor min(const Tensor& x, const Axes& axes, KeepDims keep) {
  return record("min", {x}, reduction("min", x, axes, keep));
}

Tensor argmax(const Tensor& x, std::int64_t axis, KeepDims keep, Ties ties) {
  return record_best("argmax", x, axis, keep, ties);
}

Tensor argmin(const Tensor& x, std::int64_t axis, KeepDims keep, Ties ties) {
  return record_best("argmin", x, axis, keep, ties);
}

}  // namespace tercet
