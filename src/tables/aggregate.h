#pragma once

#include "tables/relation.h"
#include "tercet/table.h"

namespace tercet::tables {

Relation aggregate(StepId step, const Relation& table, const std::vector<Aggregate>& aggregates,
                   GroupOptions options);

}  // namespace tercet::tables
