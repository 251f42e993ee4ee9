#include "tables/rows.h"

#include <algorithm>

#include "base/require.h"
#include "io/columns.h"
#include "plan/graph.h"
#include "tables/keys.h"

namespace tercet::tables {
namespace {

Relation with_rows_moved(StepId step, const Relation& table, std::int64_t capacity,
                         const std::function<Tensor(const Tensor&)>& move) {
  Relation result = table.successor(step, capacity);
  for (const auto& [name, column] : table.columns)
    result.columns.emplace_back(name, moved(column, move));
  if (table.valid) result.valid = move(*table.valid);
  return result;
}

Relation first_rows(StepId step, const Relation& table, std::int64_t count) {
  return with_rows_moved(step, compacted(step, table), std::min(count, table.capacity),
                         [&](const Tensor& x) { return slice(x, 0, 0, count); });
}

const Column* find_column(const Relation& table, const std::string& name) {
  const auto found =
      std::ranges::find_if(table.columns, [&](const auto& entry) { return entry.first == name; });
  return found == table.columns.end() ? nullptr : &found->second;
}

/// Missing in the tables that lack it.
Column stacked_by_name(const std::vector<Relation>& tables, const std::string& name,
                       const Column& first) {
  std::vector<Column> pieces;
  std::set<std::string> identifies = first.identifies;
  for (const Relation& table : tables) {
    const Column* own = find_column(table, name);
    pieces.push_back(own != nullptr ? *own : all_missing(first.type, table.capacity));
    std::erase_if(identifies, [&](const std::string& source) {
      return !pieces.back().identifies.contains(source);
    });
  }
  try {
    Column result = stacked(pieces);
    result.identifies = identifies;
    return result;
  } catch (const Error& error) {
    refuse("the column {}: {}", io::listed({name}), error.what());
  }
}

}  // namespace

Relation select(const Relation& table, const Names& names, const Names& new_names) {
  require(new_names.empty() || new_names.size() == names.size(), "each column needs a new name");
  Relation result = table;
  result.columns.clear();
  for (std::size_t i = 0; i < names.size(); ++i)
    result.columns.emplace_back((new_names.empty() ? names : new_names)[i], table.column(names[i]));
  return result;
}

Relation assign(const Relation& table, const std::string& name, const Relation& column) {
  Relation result = table;
  const Column values = aligned(column, result);
  for (auto& [own, old] : result.columns) {
    if (own == name) old = values;
  }
  if (find_column(table, name) == nullptr) result.columns.emplace_back(name, values);
  return result;
}

Relation filter(StepId step, const Relation& table, const Relation& condition) {
  Relation result = table;
  const Column keep = aligned(condition, result);
  require(keep.type.kind == Kind::boolean, "a filter takes a column of bools, not of {}",
          keep.type.to_string().substr(0, 60));
  result.valid = both(table.valid, cleaned(keep).values());
  result.is_compact = result.is_scalar = false;
  result.filtered_by = step;
  return result;
}

Relation concat(StepId step, const std::vector<Relation>& tables) {
  require(!tables.empty(), "concat needs a table");
  Relation result = Relation().successor(step, 0);
  std::vector<Tensor> valid;
  for (const Relation& table : tables) {
    result.derive_from(table, Overlap::other_rows);
    result.is_compact = !result.valid && table.is_compact;
    result.valid = result.valid ? result.valid : table.valid;
    result.capacity += table.capacity;
    valid.push_back(truths(table.valid, table.capacity));
    for (const auto& [name, column] : table.columns) {
      if (find_column(result, name) == nullptr)
        result.columns.emplace_back(name, stacked_by_name(tables, name, column));
    }
  }
  if (result.valid) result.valid = concatenate(valid);
  return result;
}

Relation head(StepId step, const Relation& table, std::int64_t count) {
  require(count >= 0, "head takes a number of rows that is not negative");
  Relation result = first_rows(step, table, std::max<std::int64_t>(count, 1));
  if (count == 0) result.valid = truths(constant(Array::scalar(false)), 1);
  lose_bounds(result.exposures, "`head` lets one person push out others");
  return result;
}

Relation resize(StepId step, const Relation& table, std::int64_t capacity) {
  require(capacity >= 1, "a table's capacity must be at least 1");
  if (capacity >= table.capacity) return table;
  Relation result = first_rows(step, table, capacity);
  result.add_check(step, fmt::format("`resize` has more rows than its capacity of {}", capacity),
                   less_equal(count_true(truths(table.valid, table.capacity)), whole(capacity)));
  return result;
}

Relation sort(StepId step, const Relation& table, const std::vector<SortOrder>& orders) {
  require(!orders.empty(), "sorting needs a column");
  Keys keys = true_first(table.valid);
  for (const auto& [name, is_descending, has_missing_first] : orders)
    append(keys, order_keys(table.column(name), is_descending, has_missing_first));
  return reordered(step, table, rank_rows(keys));
}

Relation shuffle(StepId step, const Relation& table) {
  require(!table.columns.empty(), "shuffling needs a column");
  // Ranks of a constant would belong to no session, and be drawn anew for each column.
  const auto is_secret = [](const auto& entry) {
    return TensorAccess::node(entry.second.values())->home != nullptr;
  };
  const auto anchor = std::ranges::find_if(table.columns, is_secret);
  Relation result = reordered(
      step, table,
      random_ranks((anchor != table.columns.end() ? *anchor : table.columns[0]).second.values()));
  result.is_compact = !result.valid;
  return result;
}

Relation reordered(StepId step, const Relation& table, const Tensor& ranks) {
  return with_rows_moved(step, table, table.capacity,
                         [&](const Tensor& x) { return reorder(x, ranks); });
}

Relation compacted(StepId step, const Relation& table) {
  if (table.is_compact || !table.valid) return table;
  return reordered(step, table, rank_rows(true_first(table.valid)));
}

}  // namespace tercet::tables
