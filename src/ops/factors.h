#pragma once

#include <cstdint>

#include "ops/value.h"

// A secret factor c is shared as integers that suit every ring and precision. Along their first
// axis come its whole part, the hexadecimal digits of its fraction, each with the sign of c, and
// those of 1 / max(|c|, 1), from which the guard tells whether a product fits.

namespace tercet::ops {

constexpr int bits_of_a_digit = 4;
constexpr std::int64_t fraction_digits = 32, limit_digits = 16;
constexpr std::int64_t digits_of_a_factor = 1 + fraction_digits + limit_digits;

Array factor_digits(const Array& factors);

/// x · c, at the scale that `x` has. It takes two truncations and one round of products.
Value scale(const Context& context, const Value& x, const Value& digits);

}  // namespace tercet::ops
