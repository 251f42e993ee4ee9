#pragma once

#include "tables/relation.h"
#include "tercet/table.h"

namespace tercet::tables {

Relation merge(StepId step, const Relation& left_table, const Relation& right_table,
               MergeOptions options);
Relation isin(const Relation& column, const Relation& values);

}  // namespace tercet::tables
