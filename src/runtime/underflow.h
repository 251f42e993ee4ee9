#pragma once

#include <limits>
#include <string>

#include "runtime/roster.h"
#include "tercet/array.h"

// Nothing on shares can tell that a number was rounded to nothing. But its owner can.

namespace tercet::runtime {

/// What the program does with an input.
struct InputUse {
  /// `plan::find_factors`.
  bool is_factor = false;
  /// A network has many tiny weights that do no harm, so there only a whole factor counts.
  bool is_in_network = false;
};

/// How small the numbers of an input are. It has none of them, so it may outlive the input.
class Smallness {
 public:
  /// Of an input that is no trouble.
  Smallness() = default;
  /// `roster` has the most fractional bits that `values` can get. Without the guard, nothing
  /// counts.
  Smallness(const Array& values, const Roster& roster);

  /// The narrowest roster from `roster` on in which they keep 8 bits, or else the widest.
  Roster roster_for(Roster roster, InputUse use) const;

  /// Refuses numbers that round to zero, with the fractional bits that would do.
  void require_kept(InputUse use, const std::string& what) const;

 private:
  /// The size of the smallest part that must keep its precision, or infinity.
  double smallest_part(InputUse use) const;

  static constexpr double none = std::numeric_limits<double>::infinity();

  int frac_bits_ = 0;
  /// The largest size of all, the smallest of the columns' largest, and in a small tensor the
  /// smallest that is not negligible. Zeros do not count.
  double whole_ = none, column_ = none, element_ = none;
  /// True if half of the numbers that are not negligible round to zero.
  bool is_half_lost_ = false;
};

}  // namespace tercet::runtime
