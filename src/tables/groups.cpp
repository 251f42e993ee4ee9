#include "tables/groups.h"

#include <algorithm>

#include "base/require.h"

namespace tercet::tables {
namespace {

Tensor rank_in_use_first(const Keys& order, const Mask& valid) {
  Keys keys = true_first(valid);
  append(keys, order);
  return rank_rows(keys);
}

Tensor find_lasts(const Tensor& has_equal_next, const Mask& is_in_use) {
  const Mask next_is_in_use = is_in_use ? Mask(slice(*is_in_use, 0, 1)) : Mask();
  const Tensor goes_on = pad(only_where(next_is_in_use, has_equal_next), {0}, {1});
  return only_where(is_in_use, logical_not(goes_on));
}

/// Each element's predecessor, and zero for the first.
Tensor predecessors(const Tensor& x) { return pad(slice(x, 0, 0, -1), {1}, {0}); }
Tensor successors(const Tensor& x) { return pad(slice(x, 0, 1), {0}, {1}); }

}  // namespace

Groups::Groups(const Keys& order, const Keys& identity, const Mask& valid, std::int64_t capacity)
    : rows_(order.at(0).values.shape()[0]),
      capacity_(capacity),
      ranks_(rank_in_use_first(order, valid)),
      is_in_use_(valid ? Mask(sorted(*valid)) : Mask()),
      is_last_(find_lasts(equals_next(identity, ranks_), is_in_use_)),
      lasts_first_(rank_rows(true_first(is_last_))),
      count_(count_true(is_last_)),
      exists_(last(is_last_)) {}

Tensor Groups::is_first() const {
  return only_where(is_in_use_, logical_not(predecessors(logical_not(is_last_))));
}

Tensor Groups::last(const Tensor& x) const {
  return slice(reorder(x, lasts_first_), 0, 0, capacity_);
}

Tensor Groups::first(const Tensor& x) const {
  return concatenate({slice(x, 0, 0, 1), slice(last(successors(x)), 0, 0, -1)});
}

Tensor Groups::total(const Tensor& x) const {
  const Tensor sums = last(cumsum(x, 0));
  return sums - predecessors(sums);
}

// Each group less the next goes to its last row, and the sums from the end undo that.
Tensor Groups::spread(const Tensor& x) const {
  const Tensor values = only_where(exists_, x);
  const Tensor steps =
      restore_order(pad(values - successors(values), {0}, {rows_ - capacity_}), lasts_first_);
  return slice(values, 0, 0, 1) - predecessors(cumsum(steps, 0));
}

void bound_after_grouping(Relation& result, const Relation& table, const Names& keys) {
  for (auto& [source, exposure] : result.exposures) {
    const auto identifies = [&, &name = source](const std::string& key) {
      return table.column(key).identifies.contains(name);
    };
    if (std::ranges::any_of(keys, identifies)) {
      if (keys.size() == 1) exposure.rows = std::min<std::int64_t>(exposure.rows, 1);
      continue;
    }
    exposure.multiply_rows(2, "each person has too many rows");
    for (auto& [name, column] : result.columns) column.identifies.erase(source);
  }
}

Relation drop_duplicates(StepId step, const Relation& table, const Names& keys, Table::Keep keep) {
  require(!keys.empty(), "drop_duplicates needs a column");
  Keys identity;
  for (const std::string& name : keys) append(identity, identity_keys(table.column(name)));
  const Groups groups(identity, identity, table.valid, table.capacity);
  Relation result = table.successor(step, table.capacity);
  result.columns = table.columns;
  result.valid = groups.unsorted(keep == Table::Keep::first ? groups.is_first()
                                 : keep == Table::Keep::last
                                     ? groups.is_last()
                                     : logical_and(groups.is_first(), groups.is_last()));
  result.is_compact = false;
  bound_after_grouping(result, table, keys);
  return result;
}

}  // namespace tercet::tables
