#pragma once

#include <cstdint>
#include <string>

#include "analysis/cost/forecast.h"
#include "measure/links.h"

namespace tercet::measure {

/// What `tercet cost` found.
struct CostReport {
  std::string plan_sha256;
  std::int64_t batch;
  Link link;
  Comparison comparison;
};

/// For each protocol, the steps that communicate.
std::string layers_text(const CostReport& report);
/// The same, summed by kind of operation.
std::string operations_text(const CostReport& report);
/// The totals, what each protocol needs in trust, and the recommendation.
std::string totals_text(const CostReport& report);
/// docs/reports.md describes the format.
std::string json_of(const CostReport& report);

}  // namespace tercet::measure
