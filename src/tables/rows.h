#pragma once

#include "tables/relation.h"
#include "tercet/table.h"

// The steps that choose columns, and that choose or move rows. `Table` describes each.

namespace tercet::tables {

Relation select(const Relation& table, const Names& names, const Names& new_names);
Relation assign(const Relation& table, const std::string& name, const Relation& column);
Relation filter(StepId step, const Relation& table, const Relation& condition);
Relation concat(StepId step, const std::vector<Relation>& tables);
Relation head(StepId step, const Relation& table, std::int64_t count);
Relation resize(StepId step, const Relation& table, std::int64_t capacity);
Relation sort(StepId step, const Relation& table, const std::vector<SortOrder>& orders);
Relation shuffle(StepId step, const Relation& table);

/// With each row moved to its rank, where those in use rank first.
Relation reordered(StepId step, const Relation& table, const Tensor& ranks);
/// With the rows that are in use first.
Relation compacted(StepId step, const Relation& table);

}  // namespace tercet::tables
