#pragma once

#include <optional>
#include <vector>

#include "analysis/check/findings.h"
#include "analysis/check/sample.h"
#include "runtime/roster.h"

namespace tercet::check {

/// What settings allow, which follows from the plan alone.
struct Limits {
  /// For each instruction, as `Reading::limit`.
  std::vector<std::optional<int>> bits;
  /// Why a run would be refused.
  std::optional<Fault> refusal = {};
  /// The width of the ring in which `plain` computes as the roster's ring does.
  int ring_bits = 0;
};

Limits limits_of(const Sample& sample, const runtime::Roster& roster);

}  // namespace tercet::check
