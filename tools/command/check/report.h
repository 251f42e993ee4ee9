#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/check/findings.h"
#include "analysis/check/sample.h"

namespace tercet::check {

struct Report {
  const Sample& sample;
  double tolerance;
  Findings findings;
  /// The findings under other settings, which will do.
  std::optional<Findings> suggestion = {};
};

/// A layer's readings as one. The range and the error are those of its results, and the limit is
/// that of the step with the least headroom.
struct Summary {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  std::optional<int> limit = {};
  double headroom = HUGE_VAL;
  /// False if fixed point did not get this far.
  bool is_compared = false;
  double error = 0;
  double relative_error = 0;
  bool drifts = false;
  std::int64_t ties = 0;
  std::int64_t vanished = 0;
};

Summary summary_of(const Layer& layer, const Findings& findings);

/// A whole sentence.
std::string sentence_of(const Sample& sample, const Fault& fault);

/// The table, the remarks and the faults. Unless `is_whole`, a long table has only the layers that
/// matter most.
std::string findings_text(const Report& report, bool is_whole);
/// What to do about the faults.
std::string advice_text(const Report& report);
std::string json_of(const Report& report);

}  // namespace tercet::check
