// Element-wise arithmetic, comparisons and choices.

#include <array>
#include <cmath>
#include <numbers>

#include "base/rates.h"
#include "base/require.h"
#include "kernels/algebra.h"
#include "kernels/call.h"
#include "tercet/factors.h"
#include "tercet/session.h"

namespace tercet::backend {
namespace {

template <Tensor (*Function)(const Tensor&)>
Tensor unary(Call& c) {
  return Function(c.tensor("self"));
}

template <Tensor (*Function)(const Tensor&, const Tensor&)>
Tensor binary(Call& c) {
  return Function(c.tensor("self"), c.tensor("other"));
}

Tensor truth(const Tensor& x) { return cast(x, DType::boolean); }

template <Tensor (*Function)(const Tensor&, const Tensor&)>
Tensor logical(Call& c) {
  return Function(truth(c.tensor("self")), truth(c.tensor("other")));
}

/// `x` times the number `name`, which is 1 if it is left out.
Tensor times(Call& c, const Tensor& x, Call::Name name) {
  const double factor = c.public_number(name).value_or(1);
  if (x.dtype() == DType::float32 && std::abs(factor) < 0.25) return x * short_rate(factor);
  return factor == 1 ? x : x * c.tensor(name);
}

/// Shares `factor` where `beside` is, as digits, so that a small one is not rounded away.
Tensor times_secret(const Tensor& x, double factor, const Tensor& beside) {
  const Tensor digits = Session::of(beside).value().share(factor_digits(Array::scalar(factor)));
  return scale(astype(x, DType::float64), digits);
}

Tensor product(Call& c) {
  const Tensor x = c.tensor("self"), y = c.tensor("other");
  if (x.dtype() == DType::boolean) return masked(x, y);
  if (y.dtype() == DType::boolean) return masked(y, x);
  if (const std::optional<double> factor = c.shared_number("other"); factor && is_floating(y))
    return times_secret(x, *factor, y);
  if (const std::optional<double> factor = c.shared_number("self"); factor && is_floating(x))
    return times_secret(y, *factor, x);
  return x * y;
}

Tensor quotient(Call& c) {
  const Tensor x = c.tensor("self"), y = c.tensor("other");
  const std::string mode = c.text("rounding_mode");
  require(mode.empty() || (mode == "trunc" && !is_floating(x) && !is_floating(y)),
          "div: on secret tensors, only integers have a rounding mode, and only \"trunc\"");
  if (!mode.empty()) return trunc_divide(x, y);
  const std::optional<double> divisor = c.shared_number("other");
  return divisor ? times_secret(x, 1 / *divisor, y) : x / y;
}

Tensor power(Call& c) {
  const std::optional<double> exponent = c.public_number("exponent");
  const bool is_real = is_floating(c.tensor("exponent")) && !is_floating(c.tensor("self"));
  const Tensor x = is_real ? astype(c.tensor("self"), DType::float64) : c.tensor("self");
  require(is_floating(x) || !c.shared_number("exponent"),
          "pow: a secret integer power would not be exact; convert the base to float, or give the "
          "exponent as a plain number, which every worker sees");
  return exponent ? pow(x, *exponent) : pow(x, c.tensor("exponent"));
}

Tensor sign_of(Call& c) {
  return c.recall("self", "sign", [&] { return sign(c.tensor("self")); });
}

/// (e^x + `weight`·e^-x) / 2, from one exponential of both.
Tensor hyperbolic(Call& c, int weight) {
  const Tensor both = c.recall("self", "exponentials", [&] {
    const Tensor x = unsqueezed(c.tensor("self"), 0);
    return exp(concatenate({x, -x}));
  });
  return reshape(slice(both, 0, 0, 1) + slice(both, 0, 1) * weight, c.tensor("self").dims()) * 0.5;
}

/// acos |x| = sqrt(1 - |x|)·P(|x|), to within 2e-8 (Abramowitz and Stegun, 4.4.46).
Tensor arc_sine(Call& c) {
  constexpr std::array coefficients{-0.0012624911, 0.0066700901, -0.0170881256, 0.0308918810,
                                    -0.0501743046, 0.0889789874, -0.2145988016, 1.5707963050};
  const Tensor x = astype(c.tensor("self"), DType::float64);
  const Tensor is_negative = less(x, number(0));
  const Tensor size = where(is_negative, -x, x);
  Tensor polynomial = number(coefficients[0]);
  for (std::size_t i = 1; i < coefficients.size(); ++i)
    polynomial = polynomial * size + coefficients.at(i);
  const Tensor angle = std::numbers::pi / 2 - sqrt(1 - size) * polynomial;
  return where(is_negative, -angle, angle);
}

/// An infinite bound is none.
bool bounds(Call& c, Call::Name name) {
  return c.has(name) && std::isfinite(c.public_number(name).value_or(0));
}

Tensor clamped(Call& c) {
  Tensor x = c.tensor("self");
  if (bounds(c, "min")) x = maximum(x, c.tensor("min"));
  return bounds(c, "max") ? minimum(x, c.tensor("max")) : x;
}

Tensor interpolated(Call& c) {
  const Tensor start = c.tensor("self");
  return start + (c.tensor("end") - start) * c.tensor("weight");
}

/// In the type of "self".
Tensor filling(Call& c) { return cast(c.filler("value"), c.dtype("self")); }

/// Fixed point has no NaN and no infinity.
Tensor never(Call& /*call*/) { return zero(DType::boolean); }

Results dropout(Call& c) {
  const double chance = c.integer("train", 1) == 1 ? 1 - c.number("p") : 1;
  c.ignore("p");
  const Tensor mask = c.coins(c.shape("input"), chance);
  return {masked(mask, c.tensor("input")) * static_cast<float>(chance == 0 ? 0 : 1 / chance), mask};
}

}  // namespace

Kernels arithmetic_kernels() {
  return elementwise({
      {"add", +[](Call& c) { return c.tensor("self") + times(c, c.tensor("other"), "alpha"); }},
      {"sub", +[](Call& c) { return c.tensor("self") - times(c, c.tensor("other"), "alpha"); }},
      {"rsub", +[](Call& c) { return c.tensor("other") - times(c, c.tensor("self"), "alpha"); }},
      {"mul", product},
      {"div", quotient},
      {"addcmul",
       +[](Call& c) {
         return c.tensor("self") + times(c, c.tensor("tensor1") * c.tensor("tensor2"), "value");
       }},
      {"lerp", interpolated},
      {"neg", unary<negative>},
      {"abs",
       +[](Call& c) {
         return c.needs_gradient() ? c.tensor("self") * sign_of(c) : abs(c.tensor("self"));
       }},
      {"sign", sign_of},
      {"sgn", sign_of},
      {"floor", unary<floor>},
      {"ceil", unary<ceil>},

      {"pow", power},
      {"reciprocal", unary<reciprocal>},
      {"sqrt", unary<sqrt>},
      {"rsqrt", unary<rsqrt>},
      {"exp", unary<exp>},
      {"expm1", +[](Call& c) { return exp(c.tensor("self")) - 1; }},
      {"log", unary<log>},
      {"log1p", +[](Call& c) { return log(c.tensor("self") + 1); }},
      {"sin", unary<sin>},
      {"cos", unary<cos>},
      {"asin", arc_sine},
      {"sinh", +[](Call& c) { return hyperbolic(c, -1); }},
      {"cosh", +[](Call& c) { return hyperbolic(c, 1); }},
      {"erf", unary<erf>},
      {"erfc", unary<erfc>},

      {"lt", binary<less>},
      {"le", binary<less_equal>},
      {"gt", binary<greater>},
      {"ge", binary<greater_equal>},
      {"eq", binary<equal>},
      {"ne", binary<not_equal>},
      {"isnan", never},
      {"logical_not", +[](Call& c) { return logical_not(truth(c.tensor("self"))); }},
      {"logical_and", logical<logical_and>},
      {"logical_or", logical<logical_or>},
      {"logical_xor", logical<logical_xor>},
      {"bitwise_not", unary<logical_not>},
      {"bitwise_and", binary<logical_and>},
      {"bitwise_or", binary<logical_or>},
      {"bitwise_xor", binary<logical_xor>},

      {"maximum", binary<maximum>},
      {"minimum", binary<minimum>},
      {"clamp", clamped},
      {"clamp_min", clamped},
      {"clamp_max", clamped},
      {"where",
       +[](Call& c) { return where(c.tensor("condition"), c.filler("self"), c.filler("other")); }},
      {"masked_fill",
       +[](Call& c) { return where(c.tensor("mask"), filling(c), c.tensor("self")); }},
      {"fill", filling},
      {"zero", +[](Call& c) { return zero(c.dtype("self")); }},

      {"bernoulli_.float", +[](Call& c) { return c.coins(c.shape("self"), c.number("p")); }},
      {"native_dropout", dropout},
      {"native_dropout_backward",
       +[](Call& c) {
         return masked(c.tensor("mask"), c.tensor("grad_output")) * c.tensor("scale");
       }},
  });
}

}  // namespace tercet::backend
