#pragma once

#include <utility>

#include "tables/relation.h"

// What leaves the shares, of a table.

namespace tercet::tables {

/// The number of rows, whether each check holds, and the columns with their rows first. All else is
/// zero, and so is everything if a check fails. Nothing shows where the rows stood.
NamedTensors opened_table(const Relation& table);

/// From those. It fails with `Failure::range` if a check has.
ClearTable clear_table(const Relation& table, const NamedArrays& opened);

/// See `Table::to_tensor`.
std::pair<Tensor, Tensor> as_tensor(const Relation& table, bool may_pad);

}  // namespace tercet::tables
