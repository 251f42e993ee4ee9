#include <cmath>
#include <numbers>

#include "ops/arithmetic.h"
#include "ops/curves.h"
#include "plan/operators/families.h"
#include "tercet/functions.h"

namespace tercet {
namespace plan {
namespace {

double sigmoid_of(double x) { return 1 / (1 + std::exp(-x)); }
double gelu_of(double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }
double softplus_of(double x) { return larger(x, 0) + std::log1p(std::exp(-std::abs(x))); }

double gelu_tanh_of(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

template <ops::Curve Curve>
Operator activation(std::string_view name, double (*function)(double), Result result) {
  return {.name = name,
          .operands = 1,
          .infer = infer_real_unary,
          .run = run_unary<ops::activation, Curve>,
          .reference = from_libm(each(function)),
          .range = {"Any", {1.5}, result, Range::MaxAbs::applies},
          .cost = per_element({.curves = 1, .interpolated = 11, .scratch = 7}),
          .examples = one_real(-10, 10)};
}

template <ops::Curve Curve>
Operator wave(std::string_view name, double (*function)(double)) {
  return {.name = name,
          .operands = 1,
          .infer = infer_real_unary,
          .run = run_unary<ops::wave, Curve>,
          .reference = from_libm(each(function)),
          .range = {"Any", {1.6}, Result::any},
          .cost = per_element({.curves = 1, .scratch = 7}),
          .examples = one_real(-100, 100)};
}

}  // namespace

std::vector<Operator> activation_operators() {
  return {
      activation<ops::Curve::sigmoid>("sigmoid", sigmoid_of, Result::probability),
      activation<ops::Curve::tanh>("tanh", std::tanh, Result::any),
      activation<ops::Curve::erf>("erf", std::erf, Result::any),
      {.name = "erfc",
       .operands = 1,
       .infer = infer_real_unary,
       .run =
           [](const Call& call) {
             const ops::Value erf =
                 ops::activation(call.context, call.operands[0], ops::Curve::erf);
             return ops::subtract(call.context, Array::scalar(1.0), erf);
           },
       .reference = from_libm(each(std::erfc)),
       .range = {"Any", {1.5}, Result::any, Range::MaxAbs::applies},
       .cost = per_element({.curves = 1, .interpolated = 11, .scratch = 7}),
       .examples = one_real(-5, 5)},
      activation<ops::Curve::gelu>("gelu", gelu_of, Result::any),
      activation<ops::Curve::gelu_tanh>("gelu_tanh", gelu_tanh_of, Result::any),
      activation<ops::Curve::silu>(
          "silu", [](double x) { return x * sigmoid_of(x); }, Result::any),
      activation<ops::Curve::softplus>("softplus", softplus_of, Result::any),
      wave<ops::Curve::sin>("sin", std::sin),
      wave<ops::Curve::cos>("cos", std::cos),
  };
}

}  // namespace plan

using namespace plan;

Tensor sigmoid(const Tensor& x) { return record_real("sigmoid", x); }

Tensor tanh(const Tensor& x) { return record_real("tanh", x); }

Tensor erf(const Tensor& x) { return record_real("erf", x); }

Tensor erfc(const Tensor& x) { return record_real("erfc", x); }

Tensor gelu(const Tensor& x, Gelu formula) {
  return record_real(formula == Gelu::erf ? "gelu" : "gelu_tanh", x);
}

Tensor silu(const Tensor& x) { return record_real("silu", x); }

Tensor softplus(const Tensor& x) { return record_real("softplus", x); }

Tensor sin(const Tensor& x) { return record_real("sin", x); }

Tensor cos(const Tensor& x) { return record_real("cos", x); }

}  // namespace tercet
