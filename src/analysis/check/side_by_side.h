#pragma once

#include <functional>

#include "analysis/check/findings.h"
#include "analysis/check/sample.h"

namespace tercet::check {

/// Evaluates a sample in fixed point and in double precision, in step, and keeps only live values.
/// Fixed point stops where it goes wrong, and floating point goes on to the end.
///
/// Where a decision falls the other way for a few elements, floating point follows it, so that what
/// comes after can still be compared.
Findings run_side_by_side(const Sample& sample, const Settings& settings, double tolerance,
                          const std::function<void(double)>& on_progress);

}  // namespace tercet::check
