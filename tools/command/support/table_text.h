#pragma once

#include <cstdint>
#include <string>

#include "tables/query/plans.h"

// Tables and queries for a terminal. Each line is indented and ended.

namespace tercet::command {

std::string describe_table(const Schema& schema);
/// An owner's demands, of which each may be 0.
std::string describe_rules(double epsilon, std::int64_t smallest_group);
/// Its tables, its steps, and what `recipient` learns.
std::string describe_query(const tables::CheckedQuery& checked, const std::string& recipient);

}  // namespace tercet::command
