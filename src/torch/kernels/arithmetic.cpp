// Element-wise arithmetic, comparisons and choices.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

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

/// All of an integer that `&` with a bool leaves.
Tensor lowest_bit(const Tensor& x) {
  if (x.dtype() == DType::boolean) return x;
  return truth(cast(widened(cast(x, DType::uint8)) * 128, DType::uint8));
}

/// A public operand that settles the result leaves it public, so that a loop can end on it.
Tensor bits_and(Call& c) {
  const bool is_left_bool = c.dtype("self") == DType::boolean;
  const bool is_right_bool = c.dtype("other") == DType::boolean;
  const DType type = is_left_bool && is_right_bool ? DType::boolean : DType::int64;
  require(is_left_bool || is_right_bool, "bitwise_and: on secret tensors, one side must be bool");
  require(std::max(c.dtype("self"), c.dtype("other")) < DType::float16,
          "bitwise_and: it takes no floating tensor");
  if (c.is_all("self", false) || c.is_all("other", false)) return zero(type);
  return astype(logical_and(lowest_bit(c.tensor("self")), lowest_bit(c.tensor("other"))), type);
}

/// The same for `|`.
Tensor bits_or(Call& c) {
  const bool are_bools = c.dtype("self") == DType::boolean && c.dtype("other") == DType::boolean;
  if (are_bools && (c.is_all("self", true) || c.is_all("other", true)))
    return constant(Array::scalar(true));
  return binary<logical_or>(c);
}

/// `x` times the number `name`, which is 1 if it is left out.
Tensor times(Call& c, const Tensor& x, Call::Name name) {
  const double factor = c.public_number(name).value_or(1);
  if (x.dtype() == DType::float32 && std::abs(factor) < 0.25) return x * short_rate(factor);
  return factor == 1 ? x : x * c.tensor(name);
}

/// Two operands that will be brought to one scale. A mask would not fit that of a product.
std::pair<Tensor, Tensor> with_room(Call& c, Call::Name first, Call::Name second) {
  const auto operand = [&](Call::Name own, Call::Name other) {
    const bool needs_room = !c.public_number(own) && c.may_be_mask(other);
    return c.maskable(needs_room ? truncated(c.filler(own)) : c.filler(own), own, other);
  };
  return {operand(first, second), operand(second, first)};
}

/// Of `first`, and `second` times "alpha".
template <Tensor (*Function)(const Tensor&, const Tensor&)>
Tensor combined(Call& c, Call::Name first, Call::Name second) {
  if (c.number("alpha", 1) != 1)
    return Function(widened(c.tensor(first)), times(c, widened(c.tensor(second)), "alpha"));
  const auto [x, y] = with_room(c, first, second);
  return Function(widened(x), widened(y));
}

/// Every number compares with an infinite one as 0 does with its sign.
template <Tensor (*Function)(const Tensor&, const Tensor&)>
Tensor compared(Call& c) {
  const int left = c.infinite_sign("self"), right = c.infinite_sign("other");
  if (left == 0 && right == 0) return binary<Function>(c);
  // `isinf` and `isfinite` compare a tensor's size with +infinity.
  if (left < 0 || right < 0 || Function == equal || Function == not_equal)
    c.require_finite(left != 0 ? "other" : "self");
  return Function(number(left), number(right));
}

/// An operand that is infinite on the side `Losing` is never chosen.
template <Tensor (*Function)(const Tensor&, const Tensor&), int Losing>
Tensor extreme(Call& c) {
  if (c.infinite_sign("other") == Losing) return c.tensor("self");
  if (c.infinite_sign("self") == Losing) return c.tensor("other");
  return Function(c.maskable(c.tensor("self"), "self", "other"),
                  c.maskable(c.tensor("other"), "other", "self"));
}

Tensor chosen(Call& c) {
  const auto [x, y] = with_room(c, "self", "other");
  return where(c.tensor("condition"), x, y);
}

/// Shares `factor` where `beside` is, as digits, so that a small one is not rounded away.
Tensor times_secret(const Tensor& x, double factor, const Tensor& beside) {
  const Tensor digits = Session::of(beside).value().share(factor_digits(Array::scalar(factor)));
  return scale(astype(x, DType::float64), digits);
}

Tensor product(Call& c) {
  const Tensor x = c.filler("self"), y = c.filler("other");
  if (x.dtype() == DType::boolean) return masked(x, y);
  if (y.dtype() == DType::boolean) return masked(y, x);
  if (const std::optional<double> factor = c.shared_number("other"); factor && is_floating(y))
    return times_secret(x, *factor, y);
  if (const std::optional<double> factor = c.shared_number("self"); factor && is_floating(x))
    return times_secret(y, *factor, x);
  return widened(x * y);
}

Tensor quotient(Call& c) {
  if (c.has("rounding_mode")) return rounded_quotient(c);
  const Tensor x = c.tensor("self"), y = c.tensor("other");
  const std::optional<double> divisor = c.shared_number("other");
  return divisor ? times_secret(x, 1 / *divisor, y) : x / y;
}

/// Squares and multiplies from the highest bit down, so that no step is larger than the result.
Tensor integer_power(const Tensor& base, const Tensor& exponent) {
  const auto whole = [](std::int64_t value) { return constant(Array::scalar(value)); };
  // A negative power drops its fraction.
  const Tensor x =
      masked(logical_or(greater_equal(exponent, whole(0)), equal(abs(base), whole(1))), base);
  // From 62 on, only the powers of -1, 0 and 1 fit, and only their parity counts.
  const Tensor size = abs(exponent);
  const Tensor parity = size - cast(astype(size, DType::float64) * 0.5, DType::int64) * 2;
  Tensor rest = minimum(size, parity + 62), result = whole(1);
  for (std::int64_t bit = 32; bit > 0; bit /= 2) {
    const Tensor is_set = greater_equal(rest, whole(bit));
    rest = rest - masked(is_set, whole(bit));
    result = result * result * where(is_set, x, whole(1));
  }
  return result;
}

Tensor power(Call& c) {
  const std::optional<double> exponent = c.public_number("exponent");
  const Tensor base = c.tensor("self"), y = c.tensor("exponent");
  if (is_floating(base) || is_floating(y)) {
    const Tensor x = is_floating(base) ? base : astype(base, DType::float64);
    return exponent ? pow(x, *exponent) : pow(x, y);
  }
  if (!exponent) return integer_power(astype(base, DType::int64), astype(y, DType::int64));
  require(*exponent >= 0, "pow: an integer has no negative integer power; convert it to float");
  return pow(astype(base, DType::int64), *exponent);
}

/// A norm that is written out, such as Llama's, gives it a mean of squares, which may be tiny.
Tensor inverse_root(Call& c) {
  const Tensor x = c.tensor("self");
  expect_small_values(x);
  return rsqrt(x);
}

/// It is 0 where `x` is, whatever `y` is there.
Tensor x_log_y(Call& c) {
  const Tensor x = c.tensor("self");
  return x * log(where(equal(x, zero(x.dtype())), number(1), c.tensor("other")));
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

/// A bound that is infinite on its own `side` is none.
bool bounds(Call& c, Call::Name name, int side) {
  c.require_finite(name);
  return c.has(name) && c.infinite_sign(name) != side;
}

Tensor clamped(Call& c) {
  Tensor x = c.tensor("self");
  if (bounds(c, "min", -1)) x = maximum(x, c.tensor("min"));
  return bounds(c, "max", 1) ? minimum(x, c.tensor("max")) : x;
}

Tensor interpolated(Call& c) {
  const Tensor start = c.tensor("self");
  return start + (c.tensor("end") - start) * c.tensor("weight");
}

/// In the type of "self".
Tensor filling(Call& c) { return cast(c.filler("value"), c.dtype("self")); }

Tensor filled(Call& c) {
  const Tensor x = c.may_be_mask("value") ? truncated(c.tensor("self")) : c.tensor("self");
  return where(c.tensor("mask"), filling(c), c.maskable(x, "self", "value"));
}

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
      {"add", +[](Call& c) { return combined<add>(c, "self", "other"); }},
      {"sub", +[](Call& c) { return combined<subtract>(c, "self", "other"); }},
      {"rsub", +[](Call& c) { return combined<subtract>(c, "other", "self"); }},
      {"mul", product},
      {"div", quotient},
      {"addcmul",
       +[](Call& c) {
         return widened(c.tensor("self") +
                        times(c, c.tensor("tensor1") * c.tensor("tensor2"), "value"));
       }},
      {"lerp", interpolated},
      {"neg", +[](Call& c) { return widened(-c.tensor("self")); }},
      {"abs",
       +[](Call& c) {
         return c.needs_gradient() ? c.tensor("self") * sign_of(c) : abs(c.tensor("self"));
       }},
      {"sign", sign_of},
      {"sgn", sign_of},

      {"pow", power},
      {"reciprocal", unary<reciprocal>},
      {"sqrt", unary<sqrt>},
      {"rsqrt", inverse_root},
      {"exp", unary<exp>},
      {"expm1", +[](Call& c) { return exp(c.tensor("self")) - 1; }},
      {"log", unary<log>},
      {"log1p", +[](Call& c) { return log(c.tensor("self") + 1); }},
      {"xlogy", x_log_y},
      {"sin", unary<sin>},
      {"cos", unary<cos>},
      {"asin", arc_sine},
      {"sinh", +[](Call& c) { return hyperbolic(c, -1); }},
      {"cosh", +[](Call& c) { return hyperbolic(c, 1); }},
      {"erf", unary<erf>},
      {"erfc", unary<erfc>},

      {"lt", compared<less>},
      {"le", compared<less_equal>},
      {"gt", compared<greater>},
      {"ge", compared<greater_equal>},
      {"eq", compared<equal>},
      {"ne", compared<not_equal>},
      {"isnan", never},
      {"logical_not", +[](Call& c) { return logical_not(truth(c.tensor("self"))); }},
      {"logical_and", logical<logical_and>},
      {"logical_or", logical<logical_or>},
      {"logical_xor", logical<logical_xor>},
      {"bitwise_not", unary<logical_not>},
      {"bitwise_and", bits_and},
      {"bitwise_or", bits_or},
      {"bitwise_xor", binary<logical_xor>},

      {"maximum", extreme<maximum, -1>},
      {"minimum", extreme<minimum, 1>},
      {"clamp", clamped},
      {"clamp_min", clamped},
      {"clamp_max", clamped},
      {"where", chosen},
      {"masked_fill", filled},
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
