#include "tables/exposure.h"

#include <algorithm>
#include <utility>

namespace tercet::tables {

void Exposure::multiply_rows(std::int64_t factor, const std::string& reason) {
  constexpr std::int64_t most = std::int64_t{1} << 30;
  if (!is_exact || rows == 0) return;
  rows = factor <= most / rows ? rows * factor : 0;
  if (rows == 0) cause = reason;
}

double Exposure::epsilon() const {
  double total = 0;
  for (const auto& [step, spent] : epsilons) total += spent;
  return total;
}

void lose_bounds(Exposures& exposures, const std::string& reason) {
  for (auto& [table, exposure] : exposures) exposure.multiply_rows(0, reason);
}

Exposures combined(Exposures x, const Exposures& y, Overlap overlap) {
  for (const auto& [table, other] : y) {
    const auto [entry, is_new] = x.emplace(table, other);
    if (is_new) continue;
    Exposure& own = entry->second;
    own.epsilons.insert(other.epsilons.begin(), other.epsilons.end());
    own.smallest_group = std::min(own.smallest_group, other.smallest_group);
    if (!other.is_exact || (own.is_exact && own.rows == 0)) continue;
    if (!std::exchange(own.is_exact, true) || other.rows == 0) {
      own.rows = other.rows;
      own.cause = other.cause;
    } else {
      own.rows =
          overlap == Overlap::same_rows ? std::max(own.rows, other.rows) : own.rows + other.rows;
      own.multiply_rows(1, "each person has too many rows");
    }
  }
  return x;
}

}  // namespace tercet::tables
