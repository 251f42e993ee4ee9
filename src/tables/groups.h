#pragma once

#include <optional>

#include "tables/keys.h"
#include "tables/relation.h"
#include "tercet/table.h"

namespace tercet::tables {

/// Rows that are sorted so that those with equal keys are neighbours, and those in use come first.
/// A tensor has a number for each row as it stood, for each sorted row, or for each of `capacity`
/// groups, of which those that exist come first.
class Groups {
 public:
  /// `identity` must tell the same rows apart as `order`.
  Groups(const Keys& order, const Keys& identity, const Mask& valid, std::int64_t capacity);

  Tensor sorted(const Tensor& x) const { return reorder(x, ranks_); }
  Tensor unsorted(const Tensor& x) const { return restore_order(x, ranks_); }

  // For each sorted row.
  const Mask& is_in_use() const { return is_in_use_; }
  const Tensor& is_last() const { return is_last_; }
  Tensor is_first() const;

  /// Of groups. It may pass the capacity.
  const Tensor& count() const { return count_; }
  const Tensor& exists() const { return exists_; }

  // From sorted rows to groups.
  Tensor last(const Tensor& x) const;
  Tensor first(const Tensor& x) const;
  Tensor total(const Tensor& x) const;

  /// From groups to sorted rows. Rows that are not in use get zero.
  Tensor spread(const Tensor& x) const;

 private:
  std::int64_t rows_, capacity_;
  Tensor ranks_;
  Mask is_in_use_;
  Tensor is_last_, lasts_first_, count_, exists_;
};

/// A step that makes one row of several with equal `keys`, or keeps one of them, may give a row for
/// each that it loses, unless those are all one person's.
void bound_after_grouping(Relation& result, const Relation& table, const Names& keys);

Relation drop_duplicates(StepId step, const Relation& table, const Names& keys, Table::Keep keep);

}  // namespace tercet::tables
