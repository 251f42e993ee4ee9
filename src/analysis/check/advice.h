#pragma once

#include <functional>
#include <optional>
#include <string>

#include "analysis/check/findings.h"
#include "analysis/check/sample.h"

namespace tercet::check {

/// Runs the sample under other settings, with another tolerance.
using Attempt = std::function<Findings(const Settings&, double tolerance)>;

/// Searches the narrowest ring that has a precision at which the sample passes, with half the
/// tolerance, and gives the findings of that pass. `failed` are those of the user's settings.
std::optional<Findings> find_settings(const Sample& sample, const Findings& failed,
                                      double tolerance, const Attempt& attempt);

/// A `Settings::max_abs` with three bits to spare for this sample, or 0 if it compares nothing.
double max_abs_for(const Sample& sample, const Findings& findings);

/// The options that turn `given` into `wanted`: "--ring 128 --frac-bits 32".
std::string options_for(const Settings& wanted, const Settings& given);

}  // namespace tercet::check
