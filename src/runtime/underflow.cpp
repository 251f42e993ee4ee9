#include "runtime/underflow.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/dtype.h"
#include "base/magnitudes.h"
#include "base/require.h"

namespace tercet::runtime {
namespace {

/// A number of fewer units than 2 to this power asks for more fractional bits.
constexpr int fewest_kept_bits = 7;
/// In a tensor of up to so many numbers, such as a regression's coefficients, each one counts.
constexpr std::int64_t most_counted_alone = 256;
/// With fewer rows, a column may be small by chance.
constexpr std::int64_t fewest_rows = 16;
/// Beside the largest of its tensor, a number below this is a float32's noise.
constexpr double negligible = 0x1p-24;

}  // namespace

Smallness::Smallness(const Array& values, const Roster& roster)
    : frac_bits_(roster.settings().frac_bits) {
  if (!roster.settings().guard || !is_floating(values.dtype()) || values.size() == 0) return;
  const std::int64_t last = values.shape().size() > 1 ? values.shape().back() : 1;
  const std::vector<double> columns =
      largest_sizes(values, values.size() / last >= fewest_rows ? last : 1);
  const auto unless_zero = [](double size) { return size > 0 ? size : none; };
  whole_ = unless_zero(std::ranges::max(columns));
  for (const double column : columns) column_ = std::min(column_, unless_zero(column));

  const double noise = whole_ * negligible, half_a_unit = std::ldexp(0.5, -frac_bits_);
  const std::int64_t counted = count_larger(values, noise);
  const std::int64_t lost = counted - count_larger(values, half_a_unit);
  is_half_lost_ = lost > 0 && 2 * lost >= counted;
  if (values.size() > most_counted_alone) return;
  for (const double number : values.astype(DType::float64).to_vector<double>()) {
    if (std::fabs(number) > noise) element_ = std::min(element_, std::fabs(number));
  }
}

double Smallness::smallest_part(InputUse use) const {
  if (use.is_in_network) return use.is_factor ? whole_ : none;
  return column_;
}

Roster Smallness::roster_for(Roster roster, InputUse use) const {
  const bool counts_alone = use.is_factor && !use.is_in_network;
  const double size = std::min(smallest_part(use), counts_alone ? element_ : none);
  while (roster.refines() && roster.wider() &&
         size < std::ldexp(1.0, fewest_kept_bits - roster.settings().frac_bits)) {
    roster = roster.at_level(roster.level() + 1);
  }
  return roster;
}

void Smallness::require_kept(InputUse use, const std::string& what) const {
  const double half_a_unit = std::ldexp(0.5, -frac_bits_);
  const bool is_part_lost = smallest_part(use) <= half_a_unit;
  if (!is_part_lost && !(is_half_lost_ && use.is_factor && !use.is_in_network)) return;
  refuse("{} is below the range of {} fractional bits: {} to zero; scale it up, or choose {}", what,
         frac_bits_,
         whole_ <= half_a_unit ? "all of it rounds"
         : is_part_lost        ? "a whole column rounds"
                               : "half of its numbers round",
         frac_bits_ < 32   ? "--range wide, which has 32"
         : frac_bits_ < 64 ? "--ring 256 --frac-bits 64"
                           : "more --frac-bits");
}

}  // namespace tercet::runtime
