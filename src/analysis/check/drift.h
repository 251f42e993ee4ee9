#pragma once

#include <optional>
#include <vector>

#include "analysis/check/findings.h"
#include "analysis/check/sample.h"

namespace tercet::check {

/// Sets `yardstick` and `drifts`. A floating value drifts if its error is above `tolerance` times
/// its largest element, and any other if it differs at all.
void mark_drift(const Sample& sample, double tolerance, std::vector<Reading>& readings);

/// Drift is a fault if it reaches an output or a decision. It is blamed on the first layer from
/// which it runs there without a break.
std::optional<Fault> drift_in(const Sample& sample, const Findings& findings);

}  // namespace tercet::check
