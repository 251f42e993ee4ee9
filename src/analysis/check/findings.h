#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tercet/settings.h"

namespace tercet::check {

/// What became of one instruction's value, over all rows of the sample.
struct Reading {
  /// Of its finite elements in floating point. `low` is above `high` if there are none.
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  /// It must be below 2 to this power in size. None if it is public, or the settings are refused.
  std::optional<int> limit = {};

  /// The elements that fixed point computed, which are none after it has gone wrong.
  std::int64_t count = 0;
  double fixed_size = 0;
  /// The largest difference from floating point, and what that is measured against.
  double error = 0;
  double yardstick = 1;
  /// Of a decision: the elements that fell the other way at a near tie. They are no error.
  std::int64_t ties = 0;
  /// Of an input: the elements that are zero only in fixed point.
  std::int64_t vanished = 0;
  bool drifts = false;

  double size() const { return std::max({-low, high, 0.0}); }
  /// In bits. Infinite for a value that is all zero, or has no limit.
  double headroom() const {
    return limit ? *limit - std::log2(std::max(size(), fixed_size)) : HUGE_VAL;
  }
};

/// A reason why the settings will not do.
struct Fault {
  enum class Kind {
    no_room,     ///< A run would be refused.
    overflow,    ///< It needs more range.
    guard,       ///< The guard would stop the run, which needs more range to pass it.
    drift,       ///< It needs more precision.
    rounding,    ///< Only rounding took it out of a function's domain.
    domain,      ///< Floating point has no finite result either.
    not_finite,  ///< An input or a weight is NaN or infinite.
    output_type,
  };

  Kind kind;
  /// The instruction.
  int index;
  /// Continues a sentence that starts with the title of its layer.
  std::string text;
};

struct Findings {
  Settings settings;
  /// "the 64-bit ring".
  std::string ring;
  /// For each instruction.
  std::vector<Reading> readings;
  /// The first fault, apart from the guard's.
  std::optional<Fault> fault = {};
  /// The first fault that no settings would mend.
  std::optional<Fault> hopeless = {};
  /// Where the guard first objects, if it is on and fixed point gets that far.
  std::optional<Fault> objection = {};

  /// Fixed point got to the end, on all rows.
  bool is_complete = true;

  bool will_do() const { return !fault && !objection; }
};

}  // namespace tercet::check
