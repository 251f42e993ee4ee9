#pragma once

#include <string>

namespace tercet {

/// How a product loses its extra fractional bits.
enum class Rounding {
  stochastic,  ///< Up or down, without bias. One round.
  exact,       ///< Always down, so that results repeat bit for bit. Costs a comparison.
};

/// What all roles of a computation must agree on, besides the plan.
struct Settings {
  /// "beaver", "snn", "fss" or "replicated" (also "falcon"); or "plain", which computes in the
  /// clear and protects nothing.
  std::string protocol = "beaver";
  /// How many roles hold shares. 0 means the fewest that the protocol takes.
  int holders = 0;
  /// Shares are integers modulo 2 to this power.
  int ring_bits = 64;
  /// Fractional bits of a fixed-point number.
  int frac_bits = 16;
  Rounding rounding = Rounding::stochastic;
  /// Shares are integers modulo this number instead, written as "97", "0x61" or "2^127-1".
  std::string modulus = {};
  /// Checks on shares that no value leaves its range or its function's domain, and fails with
  /// `Failure::range` instead of giving a wrong output. The holders learn that one bit.
  bool guard = false;
  /// A promise that no floating value that is compared, pooled or activated is larger than this,
  /// which makes comparisons cheaper. Only the guard notices if it is broken. 0 promises nothing.
  double max_abs = 0;
};

}  // namespace tercet
