#pragma once

#include <array>

#include "ops/tables/table.h"

namespace tercet::ops {

enum class Curve {
  sigmoid,
  tanh,
  erf,
  // These four are fitted less max(x, 0).
  gelu,
  gelu_tanh,
  silu,
  softplus,
  // These two take eighths of a turn, between -8 and 8.
  sin,
  cos,
  /// For x <= 0, and close enough that many can be summed.
  exp_of_negative,
  /// As a polynomial near 1 and a factor. It stays at half the ring's range once it has left it.
  exp,
};

constexpr bool has_ramp(Curve curve) { return curve >= Curve::gelu && curve <= Curve::softplus; }

struct SplineFormat {
  int size_bits;
  /// The fractional bits of x.
  int scale;
  /// The fit is off by at most 2^-(`frac_bits` + 2).
  int frac_bits;
  /// For `exp`: the scale at which the polynomial will meet its factor.
  int fine = 0;
  /// For `exp_of_negative`: a sum has at most 2 to this power of terms, and the largest is 1.
  int growth = 0;

  /// Leaves room for a coefficient times x, up to 32.
  int coefficient_scale() const { return size_bits - scale - 5; }
};

/// A polynomial in x - centre for each piece of the number line. The outermost two are constants.
struct Spline {
  /// The rows are the centre, the coefficients from the constant one up, and then for a curve that
  /// is fitted less max(x, 0) the bit [x >= 0], or for `exp` the two parts of its factor.
  Table table;
  int degree;
};

Spline spline_of(Curve curve, const SplineFormat& format, const ring::Ring& ring);

/// The fraction of a turn in 2^`exponent` radians, from -1/2 to 1/2, as two digits of `bits` bits.
std::array<ring::RingTensor, 2> turns_in(int exponent, int bits, const ring::Ring& ring);

/// `turns_in` is exact enough for an angle below 2 to this power of units.
constexpr int most_angle_bits = 156;

}  // namespace tercet::ops
