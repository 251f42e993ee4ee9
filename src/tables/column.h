#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tables/types.h"
#include "tercet/operations.h"

namespace tercet::tables {

/// Truth values for each row. Nothing stands for true throughout.
using Mask = std::optional<Tensor>;

Mask both(const Mask& x, const Mask& y);
/// As a tensor of so many rows.
Tensor truths(const Mask& mask, std::int64_t rows);
Tensor whole(std::int64_t number);
Tensor count_true(const Tensor& bits);
/// One truth value, as a tensor of one row.
Tensor none_true(const Tensor& bits);
/// x where `mask` is true, and zero elsewhere.
Tensor only_where(const Mask& mask, const Tensor& x);

/// Each part has a number for each row, or one for all. In a row that is not in use or has no
/// value, that may be any number of about the type's size.
struct Column {
  ColumnType type;
  /// One of bools, int64 or float64. A text has its words, and then its hash.
  std::vector<Tensor> parts;
  Mask present = {};
  /// True if the parts are zero where no value is present.
  bool is_clean = true;
  /// The tables whose column of people this is a copy of.
  std::set<std::string> identifies = {};

  const Tensor& values() const { return parts.at(0); }
};

/// With `move` applied to all its tensors.
Column moved(Column column, const std::function<Tensor(const Tensor&)>& move);
Column cleaned(Column column);
/// Missing where `keep` is false.
Column masked(Column column, const Mask& keep);
/// With so many missing values before and after its own.
Column padded(const Column& column, std::int64_t before, std::int64_t after);
/// So many missing values.
Column all_missing(const ColumnType& type, std::int64_t rows);

/// One that holds the values of both. Refuses kinds that do not go together.
ColumnType common_type(const ColumnType& x, const ColumnType& y);
/// What the held numbers of `from` are multiplied by in such a type.
double factor_between(const ColumnType& from, const ColumnType& to);
/// To a type that `common_type` gave for its own.
Column converted(Column column, const ColumnType& type);
/// The rows of all, in their common type.
Column stacked(std::vector<Column> columns);

}  // namespace tercet::tables
