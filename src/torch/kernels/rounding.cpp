// Rounding to whole numbers, and division with a remainder.

#include <cmath>

#include "base/require.h"
#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

Tensor is_below_zero(const Tensor& x) { return less(x, zero(x.dtype())); }

Tensor negated_if(const Tensor& condition, const Tensor& x) { return where(condition, -x, x); }

Tensor toward_zero(const Tensor& x) {
  if (!is_floating(x)) return x;
  const Tensor is_negative = is_below_zero(x);
  return negated_if(is_negative, floor(negated_if(is_negative, x)));
}

/// A tie goes to the even number.
Tensor nearest_whole(const Tensor& x) {
  const Tensor raised = x + 0.5, whole = floor(raised), half = whole * 0.5;
  return whole - logical_and(equal(whole, raised), less(floor(half), half));
}

Tensor round_to_decimals(Call& c) {
  Tensor x = c.tensor("self");
  const double factor = std::pow(10, c.number("decimals"));
  require(factor == 1 || is_floating(x), "round: integers take no `decimals`; use // and *");
  return is_floating(x) ? scaled(nearest_whole(scaled(x, factor)), 1 / factor) : x;
}

struct Division {
  Tensor quotient, remainder;
};

/// Within one of the true quotient. The second pass mends the relative error of the first.
Tensor rough_quotient(const Tensor& x, const Tensor& y) {
  if (!is_floating(x) && !is_floating(y)) return trunc_divide(x, y);
  const Tensor first = floor(x / y);
  return first + floor((x - first * y) / y);
}

/// The remainder has the sign of `y`.
Division floor_division(const Tensor& x, const Tensor& y) {
  const Tensor guess = rough_quotient(x, y), rest = truncated(x - guess * y);
  const Tensor is_negative = is_below_zero(y), size = negated_if(is_negative, rest);
  const Tensor is_low = greater_equal(size, negated_if(is_negative, y));
  const Tensor is_high = is_below_zero(size);
  return {guess + is_low - is_high, rest - masked(is_low, y) + masked(is_high, y)};
}

/// The remainder has the sign of `x`.
Division trunc_division(const Tensor& x, const Tensor& y) {
  if (!is_floating(x) && !is_floating(y)) {
    const Tensor quotient = trunc_divide(x, y);
    return {quotient, x - quotient * y};
  }
  const Tensor x_sign = is_below_zero(x), y_sign = is_below_zero(y);
  const Division sizes = floor_division(negated_if(x_sign, x), negated_if(y_sign, y));
  return {negated_if(logical_xor(x_sign, y_sign), sizes.quotient),
          negated_if(x_sign, sizes.remainder)};
}

template <Division (*Divide)(const Tensor&, const Tensor&), Tensor Division::*Part>
Tensor part_of(Call& c) {
  return Divide(widened(c.tensor("self")), widened(c.tensor("other"))).*Part;
}

}  // namespace

Tensor rounded_quotient(Call& c) {
  const std::string mode = c.text("rounding_mode");
  if (mode == "trunc") return part_of<trunc_division, &Division::quotient>(c);
  require(mode == "floor", R"(div: the rounding mode must be "trunc" or "floor", not "{}")", mode);
  return part_of<floor_division, &Division::quotient>(c);
}

Kernels rounding_kernels() {
  return elementwise({
      {"floor", +[](Call& c) { return floor(c.tensor("self")); }},
      {"ceil", +[](Call& c) { return ceil(c.tensor("self")); }},
      {"trunc", +[](Call& c) { return toward_zero(c.tensor("self")); }},
      {"frac", +[](Call& c) { return c.tensor("self") - toward_zero(c.tensor("self")); }},
      {"round", round_to_decimals},
      {"floor_divide", part_of<floor_division, &Division::quotient>},
      {"remainder", part_of<floor_division, &Division::remainder>},
      {"fmod", part_of<trunc_division, &Division::remainder>},
  });
}

}  // namespace tercet::backend
