#pragma once

#include <string>

namespace tercet {

/// How a product loses its extra fractional bits.
enum class Rounding {
  stochastic,  ///< Up or down, without bias. One round.
  exact,       ///< Always down, so that results repeat bit for bit. Costs a comparison.
};

/// Which numbers the guard lets through, and so what a run costs. docs/numerics.md has the bounds.
enum class ValueRange {
  /// Without `Settings::ring_bits`: `network` at first, and a wider one whenever the plan or a
  /// value needs it, which tells every role so. With it: all that fits a ring of that many bits.
  automatic,
  /// The fastest. It suits neural networks, whose values stay below some thousands.
  network,
  /// For money, times and small rates too.
  wide,
};

/// What all roles of a computation must agree on, besides the plan.
struct Settings {
  /// As `frac_bits`: the range's own.
  static constexpr int usual_frac_bits = -1;

  /// "beaver", "snn", "fss" or "replicated" (also "falcon"); or "plain", which computes in the
  /// clear and protects nothing.
  std::string protocol = "beaver";
  /// How many roles hold shares. 0 means the fewest that the protocol takes.
  int holders = 0;
  /// Numbers are integers modulo 2 to this power. 0 means the range's own: 64, or 128 if `wide`.
  int ring_bits = 0;
  /// Fractional bits of a fixed-point number. The range's own are 16, or 32 if `wide`.
  int frac_bits = usual_frac_bits;
  Rounding rounding = Rounding::stochastic;
  /// Shares are integers modulo this number instead, written as "97", "0x61" or "2^127-1".
  std::string modulus = {};
  /// Checks on shares that no value leaves its range or its function's domain, and fails with
  /// `Failure::range` instead of giving a wrong output. An output's recipient learns that one bit.
  bool guard = true;
  /// A promise that no floating value that is compared, pooled or activated is larger than this,
  /// which makes comparisons cheaper. The guard checks it. 0 promises nothing.
  double max_abs = 0;
  ValueRange range = ValueRange::automatic;
};

}  // namespace tercet
