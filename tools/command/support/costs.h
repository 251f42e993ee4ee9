#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "runtime/job.h"
#include "runtime/roster.h"
#include "tercet/statistics.h"

namespace tercet::command {

/// What one run cost one role's process.
struct RoleCosts {
  runtime::RunRecord record;
  std::int64_t peak_rss_bytes = 0;
  /// `runtime::JobResult`'s.
  int level = 0, reruns = 0;
};

using CostsByRole = std::map<std::string, RoleCosts>;

/// The most memory that this process has had resident since its exec, or 0 without /proc.
std::int64_t peak_rss_bytes();

Statistics statistics_of(const CostsByRole& costs);

/// The contents of a --stats file. docs/reports.md describes the format.
std::string statistics_json(const runtime::Roster& first, const CostsByRole& costs);

}  // namespace tercet::command
