#pragma once

#include <string>
#include <string_view>

#include "tables/query/steps.h"

// docs/formats.md describes the text.

namespace tercet::tables {

/// The steps must be numbered from 1, without gaps.
std::string query_to_json(const Query& query);
Query query_from_json(std::string_view text);

std::string schema_to_json(const Schema& schema);
Schema schema_from_json(std::string_view text);

}  // namespace tercet::tables
