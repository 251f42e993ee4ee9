#pragma once

#include <cstdint>

#include "ops/tables/table.h"

// A positive x between 2^e and 2^(e+1) is m·2^(e+1), with m from 1/2 to 1. Powers and logarithms
// are a polynomial in t = 4m - 3, and something that depends on e alone.

namespace tercet::ops {

/// The octaves from 2^`low` up to 2^`top`. Tables of them start with the two rows that give
/// t·2^(`length` - 2) = x·shifter - offset. Below 2^`low`, every row is zero.
struct Octaves {
  int low;
  int top;
  /// At least `top`.
  int length;
};

/// The power x^(`halves` / 2) times the root of `multiple`.
struct Power {
  int halves;
  /// The fractional bits of x, and of the result.
  int scale, result_scale;
  std::int64_t multiple = 1;
};

/// A function of m. A power has the number of its halves.
enum class Mantissa { reciprocal = -2, rsqrt = -1, log = 0, sqrt = 1 };

/// The coefficients at the scale `fine` of a polynomial in t that is off by at most 2^-`fine`.
ring::RingTensor mantissa_polynomial(Mantissa function, int fine, const ring::Ring& ring);

/// Then the two parts of the factor that turns the power of m into that of x.
Table power_table(const Octaves& octaves, const Power& power, int fine, const ring::Ring& ring);

/// Then what turns the logarithm of m into that of x, at the scale `fine`. Below 2^`low` that row
/// makes the logarithm about zero.
Table log_table(const Octaves& octaves, int scale, int fine, const ring::Ring& ring);

/// Then three rows that multiply by 2^(`exponent` - e): whole powers of two as they are, the next
/// `digit` smaller ones times 2^`digit`, and the rest times 2^(2·`digit`). A last row has the
/// largest number that this leaves at most 2^(`size_bits` - 1), and -1 below 2^`low`.
Table shift_table(const Octaves& octaves, int exponent, int digit, int size_bits,
                  const ring::Ring& ring);

/// Then `number`·(2^`exponent` / 2^(e+1))^2.
Table square_table(const Octaves& octaves, double number, int exponent, const ring::Ring& ring);

}  // namespace tercet::ops
