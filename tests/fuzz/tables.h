#pragma once

#include <string>
#include <string_view>
#include <vector>

// Targets for secret tables: the query that a client sends, and the file that an owner publishes.

namespace tercet::fuzz {

/// Makes the query's plan, and checks and describes it as a worker and `tercet inspect` do.
void parse_query(std::string_view text);
/// Together they have every kind of step.
std::vector<std::string> query_seeds();

/// The first line has the type of the column `x`, and the rest is the file.
void parse_typed_table(std::string_view input);
std::vector<std::string> typed_table_seeds();

}  // namespace tercet::fuzz
