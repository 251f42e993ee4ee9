#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/normalization.h"
#include "ops/softmax.h"
#include "plan/operators/families.h"
#include "tercet/functions.h"

namespace tercet {
namespace plan {
namespace {

Type infer_real_along_axis(const Request& request) {
  return require_floating(request, infer_along_axis(request));
}

Type infer_norm(const Request& request) {
  const Type& x = request.operands[0];
  const Shape& axes = request.attributes.list("axes");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    require_within_rows(request, axes[i]);
    require(i == 0 || axes[i] == axes[i - 1] + 1,
            "{}: the axes {} are not neighbours; transpose the tensor first", request.name,
            to_string(axes));
  }
  require(request.operands[1].dims.empty(), "{}: epsilon must be one number", request.name);
  return require_floating(request, x);
}

template <auto Function>
ops::Value run_rows(const Call& call) {
  return Function(call.context, call.operands[0], call.attributes.list("axis"));
}

ops::Value run_norm(const Call& call, std::string_view name, ops::Centring centring) {
  const ops::Value& epsilon = call.operands[1];
  const double number =
      epsilon.is_public() ? epsilon.clear().astype(DType::float64).to_vector<double>()[0] : -1;
  require(number >= 0, "{}: epsilon must be a public constant that is not negative", name);
  return ops::normalize(call.context, call.operands[0], call.attributes.list("axes"), number,
                        centring);
}

void fill_log_softmax(Run run, Target result) {
  const double largest = max_of(run);
  double total = 0;
  for (const double x : run) total += std::exp(x - largest);
  const double log_total = std::log(total);
  std::ranges::transform(run, result.begin(), [&](double x) { return x - largest - log_total; });
}

Array log_softmax_in_double(const Step& step) {
  return along(step, step.list("axis"), step.shape, fill_log_softmax);
}

Array softmax_in_double(const Step& step) {
  return along(step, step.list("axis"), step.shape, [](Run run, Target result) {
    fill_log_softmax(run, result);
    for (double& x : result) x = std::exp(x);
  });
}

Array norm_in_double(const Step& step, ops::Centring centring) {
  const double epsilon = numbers_of(step.operands[1])[0];
  return along(step, step.list("axes"), step.shape, [&](Run run, Target result) {
    const double mean = centring == ops::Centring::mean ? mean_of(run) : 0;
    double squares = 0;
    for (const double x : run) squares += (x - mean) * (x - mean);
    const double deviation = std::sqrt(squares / static_cast<double>(run.size()) + epsilon);
    std::ranges::transform(run, result.begin(), [&](double x) { return (x - mean) / deviation; });
  });
}

Operator norm(std::string_view name, ops::Centring centring, const Range& range) {
  return {.name = name,
          .operands = {2, {"axes"}},
          .infer = infer_norm,
          .run = [=](const Call& call) { return run_norm(call, name, centring); },
          .reference = portable([=](const Step& step) { return norm_in_double(step, centring); }),
          .range = range,
          .cost = per_element({.comparisons = 2}),
          .examples =
              [](std::int64_t n) {
                const Example::Operand epsilon{DType::float64, {}, 1e-5, 1e-5, true};
                return Examples{{{reals({n, n}), epsilon}, {{{"axes", {1}}}}}};
              }};
}

}  // namespace

std::vector<Operator> row_operators() {
  return {
      {.name = "softmax",
       .operands = {1, {"axis"}},
       .infer = infer_real_along_axis,
       .run = run_rows<ops::softmax>,
       .reference = from_libm(softmax_in_double),
       .range = {"Any", {2.1}, Result::any},
       .cost = per_element({.curves = 1.3, .interpolated = 9, .scratch = 7}),
       .examples = one_real(-20, 20, {{{"axis", {1}}}})},
      {.name = "log_softmax",
       .operands = {1, {"axis"}},
       .infer = infer_real_along_axis,
       .run = run_rows<ops::log_softmax>,
       .reference = from_libm(log_softmax_in_double),
       .range = {"Any row whose spread fits", {2.1}, Result::any},
       .cost = per_element({.curves = 1.3, .interpolated = 9, .scratch = 7}),
       .examples = one_real(-20, 20, {{{"axis", {1}}}})},
      norm("layer_norm", ops::Centring::mean,
           {"Rows of n ≤ 2^21 whose distances from their first element sum to less than 6.8e10",
            {3.1, 0, "3 + n/2048 + 1/(128·s) units, with s = sqrt(variance + epsilon)"},
            Result::any}),
      norm("rms_norm", ops::Centring::none,
           {"Rows of n ≤ 2^21 whose sizes sum to less than 6.8e10",
            {3.1, 0, "3 + n/2048 + 1/(128·s) units, with s = sqrt(mean square + epsilon)"},
            Result::any}),
  };
}

}  // namespace plan

using namespace plan;

namespace {

Tensor record_along(const char* name, const Tensor& x, std::int64_t axis) {
  return record(name, {floating(x)}, {{{"axis", {from_front(name, x, axis)}}}});
}

Tensor record_norm(const char* name, const Tensor& x, const Axes& axes, double epsilon) {
  require(epsilon >= 0, "{}: epsilon must not be negative", name);
  Axes sorted = from_front(name, x, axes);
  std::ranges::sort(sorted);
  return record(name, {floating(x), constant(Array::scalar(epsilon))}, {{{"axes", sorted}}});
}

}  // namespace

Tensor softmax(const Tensor& x, std::int64_t axis) { return record_along("softmax", x, axis); }

Tensor log_softmax(const Tensor& x, std::int64_t axis) {
  return record_along("log_softmax", x, axis);
}

Tensor layer_norm(const Tensor& x, const Axes& axes, double epsilon) {
  return record_norm("layer_norm", x, axes, epsilon);
}

Tensor rms_norm(const Tensor& x, const Axes& axes, double epsilon) {
  return record_norm("rms_norm", x, axes, epsilon);
}

}  // namespace tercet
