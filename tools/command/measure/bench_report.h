#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "measure/trial.h"

namespace tercet::measure {

/// The table is printed a line at a time, as the results come in.
std::string heading_line(std::size_t title_width);
std::string line_of(const Result& result, std::size_t title_width);

/// docs/reports.md describes the format.
std::string json_of(std::span<const Result> results, double tolerance);

/// An SVG chart of the online times: a group of bars for each workload, in a column for each link.
std::string chart_of(std::span<const Result> results);

}  // namespace tercet::measure
