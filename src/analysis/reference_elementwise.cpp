#include <algorithm>
#include <functional>
#include <numbers>

#include "analysis/reference_step.h"
#include "base/dtype.h"
#include "ops/factors.h"

namespace tercet::measure::reference {
namespace {

template <class Function>
Array map(const Step& step, Function function) {
  Numbers x = step.x().to_vector<double>();
  for (double& element : x) element = std::isnan(element) ? unknown : function(element);
  return step.result(x);
}

template <class Function>
Array combine(const Step& step, Function function) {
  Numbers x = broadcast(step.operands[0], step.shape).to_vector<double>();
  const Array y = broadcast(step.operands[1], step.shape);
  std::ranges::transform(x, numbers_of(y), x.begin(), [&](double left, double right) {
    return std::isunordered(left, right) ? unknown : static_cast<double>(function(left, right));
  });
  return step.result(x);
}

template <auto Function>
Array unary(const Step& step) {
  return map(step, Function);
}

template <auto Function>
Array binary(const Step& step) {
  return combine(step, Function);
}

template <class Relation>
Array compare(const Step& step) {
  return combine(step, [&](double x, double y) {
    return step.is_tie(x, y) ? unknown : static_cast<double>(Relation()(x, y));
  });
}

Array scale(const Step& step) {
  const Array& digits = step.operands[1];
  Numbers factors(digits.size() / ops::digits_of_a_factor);
  for (std::int64_t place = ops::fraction_digits; place >= 0; --place) {
    const Run row = numbers_of(digits).subspan(place * factors.size());
    for (std::size_t i = 0; i < factors.size(); ++i)
      factors[i] = row[i] + std::ldexp(factors[i], -ops::bits_of_a_digit);
  }
  Step product = step;
  product.operands[1] = Array(Shape(digits.shape().begin() + 1, digits.shape().end()), factors);
  return combine(product, std::multiplies());
}

Array where(const Step& step) {
  Numbers result = broadcast(step.operands[0], step.shape).to_vector<double>();
  const Array x = broadcast(step.operands[1], step.shape);
  const Array y = broadcast(step.operands[2], step.shape);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (!std::isnan(result[i])) result[i] = numbers_of(result[i] != 0 ? x : y)[i];
  }
  return step.result(result);
}

Array sign(const Step& step) {
  return map(step, [&](double x) {
    if (step.is_tie(x, 0)) return unknown;
    return x == 0 ? 0 : std::copysign(1.0, x);
  });
}

Array floor(const Step& step) {
  return map(step,
             [&](double x) { return step.is_tie(x, std::round(x)) ? unknown : std::floor(x); });
}

/// The number of an integer type that is congruent to the whole number `x`.
double wrap(double x, DType dtype) {
  const double size = std::ldexp(1.0, static_cast<int>(8 * element_size(dtype)));
  const double lowest = casts_safely(DType::int8, dtype) ? -size / 2 : 0;
  const double rest = std::fmod(x, size);
  if (rest < lowest) return rest + size;
  return rest < lowest + size ? rest : rest - size;
}

Array cast(const Step& step) {
  if (is_floating(step.dtype)) return step.x();
  return map(step, [&](double x) {
    if (step.dtype == DType::boolean) return step.is_tie(x, 0) ? unknown : (x != 0 ? 1.0 : 0.0);
    const bool is_near_a_jump = std::round(x) != 0 && step.is_tie(x, std::round(x));
    return is_near_a_jump ? unknown : wrap(std::trunc(x), step.dtype);
  });
}

double relu(double x) { return larger(x, 0); }
double logical_not(double x) { return x == 0 ? 1 : 0; }
double reciprocal(double x) { return 1 / x; }
double rsqrt(double x) { return 1 / std::sqrt(x); }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double silu(double x) { return x * sigmoid(x); }
double softplus(double x) { return relu(x) + std::log1p(std::exp(-std::abs(x))); }
double gelu(double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }

double gelu_tanh(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

bool logical_xor(double x, double y) { return (x != 0) != (y != 0); }
double trunc_divide(double x, double y) { return (x - std::fmod(x, y)) / y; }

}  // namespace

Rules elementwise_rules() {
  return {
      {"add", binary<std::plus<>{}>},
      {"subtract", binary<std::minus<>{}>},
      {"multiply", binary<std::multiplies<>{}>},
      {"scale", scale},
      {"divide", binary<std::divides<>{}>},
      {"trunc_divide", binary<trunc_divide>},
      {"pow",
       [](const Step& s) { return combine(s, [](double x, double y) { return std::pow(x, y); }); }},
      {"maximum", binary<larger>},
      {"minimum", binary<smaller>},
      {"relu", unary<relu>},
      {"abs", [](const Step& s) { return map(s, [](double x) { return std::abs(x); }); }},

      {"less", compare<std::less<>>},
      {"less_equal", compare<std::less_equal<>>},
      {"equal", compare<std::equal_to<>>},
      {"logical_not", unary<logical_not>},
      {"logical_and", binary<std::logical_and<>{}>},
      {"logical_xor", binary<logical_xor>},
      {"where", where},
      {"sign", sign},
      {"floor", floor},
      {"cast", cast},

      {"reciprocal", unary<reciprocal>},
      {"rsqrt", unary<rsqrt>},
      {"sqrt", [](const Step& s) { return map(s, [](double x) { return std::sqrt(x); }); }},
      {"exp", [](const Step& s) { return map(s, [](double x) { return std::exp(x); }); }},
      {"log", [](const Step& s) { return map(s, [](double x) { return std::log(x); }); }},
      {"sin", [](const Step& s) { return map(s, [](double x) { return std::sin(x); }); }},
      {"cos", [](const Step& s) { return map(s, [](double x) { return std::cos(x); }); }},
      {"tanh", [](const Step& s) { return map(s, [](double x) { return std::tanh(x); }); }},
      {"erf", [](const Step& s) { return map(s, [](double x) { return std::erf(x); }); }},
      {"sigmoid", unary<sigmoid>},
      {"gelu", unary<gelu>},
      {"gelu_tanh", unary<gelu_tanh>},
      {"silu", unary<silu>},
      {"softplus", unary<softplus>},
  };
}

}  // namespace tercet::measure::reference
