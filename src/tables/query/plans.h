#pragma once

#include <functional>
#include <optional>

#include "tables/query/steps.h"
#include "tercet/plan.h"

// A query becomes a plan that has the query as a note. Nobody trusts that note: whoever relies on
// it makes the plan again, and compares the two.

namespace tercet::tables {

inline const std::string query_note = "table query";

/// With the numbers 1, 2, 3 and so on.
Query renumbered(Query query);

/// On parts that stand for no values, and belong to no session.
Relation relation_of(const Query& query);

/// Its inputs are the parts that `outputs` need. The steps must be numbered from 1.
Plan plan_of(const Query& query, const std::function<NamedTensors(const Relation&)>& outputs,
             const std::string& recipient);
/// With the outputs of `opened_table`, and the note.
Plan plan_of(const Query& query, const std::string& recipient);

struct CheckedQuery {
  Query query;
  Relation result;
};
/// Nothing if the plan has no such note. Refuses one that does not compute what its note says.
std::optional<CheckedQuery> query_in(const Plan& plan);

/// "alice/patients" of the input "alice/patients.2.0".
std::string table_of_part(const std::string& name);

}  // namespace tercet::tables
