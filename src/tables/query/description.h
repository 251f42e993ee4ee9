#pragma once

#include <string>

#include "tables/query/steps.h"

namespace tercet::tables {

/// In the manner of pandas, as lines that are indented, ended and safe for a terminal. The query
/// must be one that `replay` takes.
std::string describe(const Query& query);

/// One such line for each column.
std::string describe(const Schema& schema);

}  // namespace tercet::tables
