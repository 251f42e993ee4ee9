#pragma once

#include <cstdint>
#include <vector>

namespace tercet::protocols {

/// How a comparison is cut into digits, and how their results are merged.
struct TreeLayout {
  static constexpr int most_digit_bits = 4;
  static constexpr int most_fan_in = 4;

  /// The bits of each digit, from the least significant.
  std::vector<int> digits;
  /// For each round, the number of runs in each group that it merges into one.
  std::vector<std::vector<int>> levels;
};

/// Of the layouts with the fewest rounds, the one that sends least, if one set of tables serves so
/// many `comparisons`.
TreeLayout cheapest_layout(int bits, std::int64_t comparisons);

}  // namespace tercet::protocols
