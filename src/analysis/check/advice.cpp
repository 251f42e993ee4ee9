#include "analysis/check/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/check/limits.h"
#include "base/dtype.h"
#include "protocols/registry.h"

// The search tries the wide range first if the guard is on, and then rings of 64 to 1,024 bits and
// the given one, narrowest first. In each it tries the precisions, from 8 bits up, that the
// floating-point ranges leave room for.

namespace tercet::check {
namespace {

/// With fewer, a sample may pass only because its numbers happen to be round.
constexpr int fewest_safe_bits = 8;
/// Drift that this many fractional bits do not mend does not come from a lack of them.
constexpr int most_useful_bits = 96;

bool needs_precision(const Findings& findings) {
  if (!findings.fault) return false;
  return findings.fault->kind == Fault::Kind::rounding ||
         findings.fault->kind == Fault::Kind::drift;
}

Settings with(Settings settings, int ring_bits, int frac_bits) {
  settings.modulus.clear();
  settings.range = ValueRange::automatic;
  settings.ring_bits = ring_bits;
  settings.frac_bits = frac_bits;
  if (ring_bits > protocols::protocol_named(settings.protocol).widest_ring) {
    settings.protocol = "beaver";
  }
  return settings;
}

/// The largest size that `Settings::max_abs` speaks of, if there is any.
std::optional<double> largest_compared(const Sample& sample, const Findings& findings) {
  std::optional<double> largest;
  for (const plan::Instruction& instruction : sample.program.instructions) {
    if (!instruction.op->range.takes_max_abs) continue;
    for (const int operand : instruction.operands) {
      const Reading& reading = findings.readings[operand];
      if (!is_floating(sample[operand].type.dtype) || !reading.limit) continue;
      largest = std::max({largest.value_or(0), reading.size(), reading.fixed_size});
    }
  }
  return largest;
}

class Search {
 public:
  Search(const Sample& sample, const Findings& failed, double tolerance, const Attempt& attempt)
      : sample_(sample), failed_(failed), tolerance_(tolerance), attempt_(attempt) {
    if (needs_precision(failed)) fewest_ = std::max(fewest_, failed.settings.frac_bits + 1);
  }

  bool is_exhausted() const { return fewest_ > most_useful_bits; }

  std::optional<Findings> in_ring(int ring_bits) {
    int most = most_that_fit(ring_bits);
    const Settings& given = failed_.settings;
    if (given.modulus.empty() && ring_bits <= given.ring_bits && !needs_precision(failed_)) {
      most = std::min(most, given.frac_bits - 1);
    }
    // The usual quarter of the ring, or else the middle of what is left, and never its very edge.
    int next = std::min(fewest_ <= ring_bits / 4 ? ring_bits / 4 : (fewest_ + most) / 2, most - 1);
    for (int stride = 2; fewest_ <= most;) {
      const int frac_bits = std::max(next, fewest_);
      Findings findings = attempt_(with(given, ring_bits, frac_bits), tolerance_ / 2);
      if (findings.will_do()) return findings;
      if (findings.hopeless) {
        fewest_ = most_useful_bits + 1;
        break;
      }
      if (needs_precision(findings)) {
        fewest_ = frac_bits + 1;
        next = most - 1;
      } else {
        most = frac_bits - 1;
        next = frac_bits - stride;
        stride *= 2;
      }
    }
    return std::nullopt;
  }

  /// For a model of integers, on which the precision has no effect.
  std::optional<Findings> in_ring_alone(int ring_bits) {
    const Settings settings = with(failed_.settings, ring_bits, failed_.settings.frac_bits);
    if (!would_fit(settings)) return std::nullopt;
    Findings findings = attempt_(settings, tolerance_);
    if (!findings.will_do()) return std::nullopt;
    return findings;
  }

 private:
  /// By the ranges in floating point, which costs no evaluation.
  bool would_fit(const Settings& settings) const {
    const Limits limits = limits_of(sample_, runtime::Roster::with_default_names(settings));
    for (int index = 0; index < sample_.size(); ++index) {
      const std::optional<int> limit = limits.bits[index];
      if (limit && failed_.readings[index].size() >= std::ldexp(1.0, *limit)) return false;
    }
    return !limits.refusal;
  }

  /// Below `fewest_` if none do.
  int most_that_fit(int ring_bits) const {
    int fitting = fewest_ - 1;
    int failing = std::min(ring_bits - 2, ring::Ring::widest / 2 + 1);
    while (fitting + 1 < failing) {
      const int middle = (fitting + failing) / 2;
      (would_fit(with(failed_.settings, ring_bits, middle)) ? fitting : failing) = middle;
    }
    return fitting;
  }

  const Sample& sample_;
  const Findings& failed_;
  double tolerance_;
  const Attempt& attempt_;
  /// Fewer fractional bits than this have drifted, as they would in any ring.
  int fewest_ = fewest_safe_bits;
};

}  // namespace

std::optional<Findings> find_settings(const Sample& sample, const Findings& failed,
                                      double tolerance, const Attempt& attempt) {
  if (failed.hopeless) return std::nullopt;
  if (const double promised = failed.settings.max_abs;
      promised > 0 && largest_compared(sample, failed).value_or(0) > promised) {
    Settings raised = failed.settings;
    raised.max_abs = max_abs_for(sample, failed);
    Findings findings = attempt(raised, tolerance);
    if (findings.will_do()) return findings;
    return find_settings(sample, findings, tolerance, attempt);
  }
  if (const Settings& given = failed.settings; given.guard && given.range != ValueRange::wide &&
                                               given.modulus.empty() && given.ring_bits <= 64) {
    Settings wide = with(given, 0, Settings::usual_frac_bits);
    wide.range = ValueRange::wide;
    if (Findings findings = attempt(wide, tolerance / 2); findings.will_do()) return findings;
  }
  const bool has_fractions = std::ranges::any_of(
      sample.program.instructions,
      [](const plan::Instruction& instruction) { return is_floating(instruction.type.dtype); });
  std::set<int> rings = {64, 128, 256, 512, 1024};
  if (failed.settings.modulus.empty()) rings.insert(failed.settings.ring_bits);
  Search search(sample, failed, tolerance, attempt);
  for (const int ring_bits : rings) {
    if (search.is_exhausted()) break;
    auto found = has_fractions ? search.in_ring(ring_bits) : search.in_ring_alone(ring_bits);
    if (found) return found;
  }
  return std::nullopt;
}

double max_abs_for(const Sample& sample, const Findings& findings) {
  const std::optional<double> largest = largest_compared(sample, findings);
  return largest ? std::ldexp(1, std::ilogb(std::max(*largest, 1.0)) + 4) - 1 : 0;
}

std::string options_for(const Settings& wanted, const Settings& given) {
  if (wanted.range == ValueRange::network) return fmt::format("--max-abs {}", wanted.max_abs);
  return fmt::format(
      "{}{}{}", wanted.protocol == given.protocol ? "" : "--protocol " + wanted.protocol + " ",
      wanted.range == ValueRange::wide
          ? "--range wide"
          : fmt::format("--ring {} --frac-bits {}", wanted.ring_bits, wanted.frac_bits),
      wanted.max_abs == given.max_abs ? "" : fmt::format(" --max-abs {}", wanted.max_abs));
}

}  // namespace tercet::check
