#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tables/column.h"
#include "tables/exposure.h"
#include "tables/parts.h"

namespace tercet::tables {

using Names = std::vector<std::string>;

/// A table as recorded tensors.
struct Relation {
  std::vector<std::pair<std::string, Column>> columns;
  std::int64_t capacity = 0;
  /// The rows that are in use.
  Mask valid = {};
  /// True if those come first.
  bool is_compact = true;
  /// True of an aggregate without keys, whose one row goes with every row of another table.
  bool is_scalar = false;
  /// The steps that last moved its rows, and that last changed `valid`.
  StepId moved_by = 0, filtered_by = 0;
  /// By step and by what a failure means: one truth value that must hold.
  std::map<std::pair<StepId, std::string>, Tensor> checks = {};
  Exposures exposures = {};

  const Column& column(const std::string& name) const;
  /// Refuses a table that has not exactly one.
  const Column& only_column() const;
  Schema schema() const;

  /// Takes on the checks and exposures of another that it derives from.
  void derive_from(const Relation& other, Overlap overlap);
  /// Whether it fails says something of every table that it derives from.
  void add_check(StepId step, const std::string& failure, const Tensor& holds);
  /// With no columns yet, and new rows.
  Relation successor(StepId step, std::int64_t new_capacity) const;
};

/// `table` is its name among `Exposures`.
Relation source_relation(StepId step, const Schema& schema, const std::string& table,
                         const PartSource& source);

/// The column of `operand` for the rows of `target`. Refuses one that has other rows.
Column aligned(const Relation& operand, Relation& target);

}  // namespace tercet::tables
