#pragma once

#include <string>
#include <string_view>

#include "tables/query/steps.h"

// A query is a plan whose note `table query` holds JSON with `version` and `steps`. Each step has
// `do`, its options, and in `of` the numbers of earlier steps, counted from 1. The plan's inputs
// are called OWNER/TABLE.rows, OWNER/TABLE.COLUMN.PART and OWNER/TABLE.COLUMN.present. Nobody
// trusts the note: `inspect` and the workers make the plan again from it, and compare.

namespace tercet::tables {

/// The steps must be numbered from 1, without gaps.
std::string query_to_json(const Query& query);
Query query_from_json(std::string_view text);

std::string schema_to_json(const Schema& schema);
Schema schema_from_json(std::string_view text);

}  // namespace tercet::tables
