#include "tables/merge.h"

#include <algorithm>

#include "base/require.h"
#include "io/columns.h"
#include "tables/groups.h"

// Both tables' keys are sorted together, with the right rows first among equal ones.

namespace tercet::tables {
namespace {

using MoveRows = std::function<Tensor(const Tensor&)>;

/// How the rows of a join come from those of its tables.
struct Pairing {
  std::int64_t capacity;
  MoveRows of_left, of_right;
  /// Whether a row is in use if it is a left join, and whether it has a right row.
  Mask is_kept;
  Tensor is_matched;
  /// One truth value each, which only a check makes anyone compute.
  Tensor has_unique_left, has_unique_right;
  Mask fits = {};
};

Keys joint_keys(const Relation& left, const Relation& right, const Names& left_on,
                const Names& right_on) {
  Keys keys;
  for (std::size_t i = 0; i < left_on.size(); ++i) {
    const std::vector<Column> pair{right.column(right_on[i]), left.column(left_on[i])};
    try {
      append(keys, identity_keys(stacked(pair)));
    } catch (const Error& error) {
      refuse("the key {}: {}", io::listed({left_on[i]}), error.what());
    }
  }
  return keys;
}

Mask joint_valid(const Relation& left, const Relation& right) {
  if (!left.valid && !right.valid) return {};
  return concatenate({truths(right.valid, right.capacity), truths(left.valid, left.capacity)});
}

/// Each left row takes the last right row before it, and compares their keys. So does each right
/// row, which shows whether a key repeats.
Pairing pair_with_one(const Relation& left, const Relation& right, const Keys& keys,
                      bool checks_left) {
  const std::int64_t rights = right.capacity;
  Keys order = keys;
  if (right.valid || (left.valid && checks_left))
    order.push_back({joint_valid(left, right).value(), 1});
  const Tensor ranks = rank_rows(order);

  const std::vector<Tensor> words = packed(keys);
  std::vector<Tensor> earlier;
  earlier.reserve(words.size());
  for (const Tensor& word : words)
    earlier.push_back(latest_before(slice(word, 0, 0, rights), ranks));
  const Tensor is_found =
      logical_and(all_equal(words, earlier), latest_before(truths(right.valid, rights), ranks));
  const Tensor is_left = reorder(pad(truths(left.valid, left.capacity), {rights}, {0}), ranks);
  const Tensor are_left = logical_and(slice(is_left, 0, 0, -1), slice(is_left, 0, 1));
  return {left.capacity,
          [](const Tensor& x) { return x; },
          [=](const Tensor& x) { return slice(latest_before(x, ranks), 0, rights); },
          left.valid,
          slice(is_found, 0, rights),
          none_true(logical_and(are_left, equals_next(keys, ranks))),
          none_true(only_where(right.valid, slice(is_found, 0, 0, rights)))};
}

/// Row j of the result is the last row of x whose place is at most j. The places must not fall.
MoveRows latest_at(const Tensor& places, const Tensor& wanted, std::int64_t largest) {
  const Tensor ranks = rank_rows({{concatenate({places, wanted}), bits_for(largest)}});
  return [ranks, count = places.shape()[0]](const Tensor& x) {
    return slice(latest_before(x, ranks), 0, count);
  };
}

/// Each left row learns where its right rows lie among the sorted ones, and is repeated for each.
Pairing pair_with_many(const Relation& left, const Relation& right, const Keys& keys,
                       bool is_left_join, std::int64_t capacity) {
  const std::int64_t rights = right.capacity, rows = rights + left.capacity;
  const Groups groups(keys, keys, joint_valid(left, right), rows);
  const Tensor sizes = groups.total(truths({}, rows));
  const Tensor counts = groups.total(groups.sorted(pad(truths({}, rights), {0}, {left.capacity})));
  const auto for_left = [&](const Tensor& x) {
    return slice(groups.unsorted(groups.spread(x)), 0, rights);
  };
  const Tensor matches = for_left(counts);
  const Tensor has_match = greater(matches, whole(0));
  const Tensor repeats =
      is_left_join ? matches + only_where(left.valid, logical_not(has_match)) : matches;
  const Tensor starts = cumsum(repeats, 0) - repeats, total = sum(repeats, {0}, KeepDims::yes);
  const Tensor firsts = groups.last(row_numbers(rows) + 1) - sizes;

  const Tensor numbers = row_numbers(capacity);
  const MoveRows of_left = latest_at(starts, numbers, capacity);
  const MoveRows of_sorted =
      latest_at(row_numbers(rows), of_left(for_left(firsts) - starts) + numbers, rows);
  const auto is_single = [&](const Tensor& count) {
    return none_true(logical_and(groups.exists(), greater(count, whole(1))));
  };
  const Tensor is_kept = less(numbers, total);
  return {capacity,
          of_left,
          [=, more = left.capacity](const Tensor& x) {
            return of_sorted(groups.sorted(pad(x, {0}, {more})));
          },
          is_kept,
          is_left_join ? of_left(has_match) : is_kept,
          is_single(sizes - counts),
          is_single(counts),
          less_equal(total, whole(capacity))};
}

/// The most rows that have one value of `keys`, if a table's schema bounds that, and otherwise 0.
std::int64_t known_repeats(const Relation& table, const Names& keys) {
  std::int64_t least = 0;
  for (const std::string& key : keys) {
    for (const std::string& source : table.column(key).identifies) {
      const std::int64_t rows = table.exposures.at(source).rows;
      if (rows > 0 && (least == 0 || rows < least)) least = rows;
    }
  }
  return least;
}

bool is_exact_in(const Relation& table, const std::string& source) {
  return table.exposures.contains(source) && table.exposures.at(source).is_exact;
}

/// One side of a join, and the most of its rows that have one key, or 0 if that is not known.
struct Side {
  Relation table;
  Names keys;
  std::int64_t repeats;
  bool is_checked;

  Side(Relation relation, Names names, bool is_unique)
      : table(std::move(relation)),
        keys(std::move(names)),
        repeats(known_repeats(table, keys)),
        is_checked(is_unique && repeats != 1) {
    if (is_unique) repeats = 1;
  }
};

/// Gives each side's exposures the rows that they have in the join.
void bound_after_joining(Side& left, Side& right, bool is_left_join) {
  const std::string unknown =
      "`merge` may repeat a person's rows any number of times; merge on the person's column, or "
      "give `validate` for a table that names no person";
  const Relation old_left = left.table, old_right = right.table;
  for (auto& [source, exposure] : left.table.exposures) {
    bool is_on_person = false;
    for (std::size_t i = 0; i < left.keys.size(); ++i) {
      is_on_person |= old_left.column(left.keys[i]).identifies.contains(source) &&
                      old_right.column(right.keys[i]).identifies.contains(source);
    }
    exposure.multiply_rows(!is_exact_in(old_right, source) || is_on_person ? right.repeats : 0,
                           unknown);
  }
  for (auto& [source, exposure] : right.table.exposures) {
    // Left rows that lose their match stay, with missing values.
    if (is_left_join && exposure.rows > 0 && !is_exact_in(old_left, source)) exposure.rows += 1;
    exposure.multiply_rows(left.repeats, unknown);
  }
}

void add_columns(Relation& result, const Side& left, const Side& right, const Pairing& pairing,
                 const MergeOptions& options) {
  const auto shared_key = [&](const std::string& name) {
    for (std::size_t i = 0; i < left.keys.size(); ++i) {
      if (left.keys[i] == name && right.keys[i] == name) return true;
    }
    return false;
  };
  const auto name_beside = [&](const std::string& name, const Side& other,
                               const std::string& suffix) {
    const bool is_taken = std::ranges::any_of(
        other.table.columns, [&](const auto& entry) { return entry.first == name; });
    return is_taken && !shared_key(name) ? name + suffix : name;
  };
  for (const auto& [name, column] : left.table.columns) {
    Column own = moved(column, pairing.of_left);
    if (shared_key(name) && !options.is_left_join)
      own.identifies.merge(std::set(right.table.column(name).identifies));
    result.columns.emplace_back(name_beside(name, right, options.left_suffix), own);
  }
  for (const auto& [name, column] : right.table.columns) {
    if (shared_key(name)) continue;
    result.columns.emplace_back(name_beside(name, left, options.right_suffix),
                                masked(moved(column, pairing.of_right),
                                       options.is_left_join ? pairing.is_matched : Mask()));
  }
}

}  // namespace

Relation merge(StepId step, const Relation& left_table, const Relation& right_table,
               MergeOptions options) {
  if (options.right_on.empty()) options.right_on = options.left_on;
  require(!options.left_on.empty() && options.left_on.size() == options.right_on.size(),
          "merge needs one or more keys, and as many on each side");
  require(options.capacity >= 0 && options.capacity <= largest_capacity,
          "a table's capacity must be from 1 to {}", largest_capacity);
  Side left(left_table, options.left_on, options.has_unique_left);
  Side right(right_table, options.right_on, options.has_unique_right);
  const std::int64_t lefts = left_table.capacity, rights = right_table.capacity;
  const std::int64_t unmatched = options.is_left_join ? lefts : 0;
  const std::int64_t sure =
      std::min(lefts * (right.repeats > 0 ? right.repeats : rights),
               (left.repeats > 0 ? left.repeats : lefts) * rights + unmatched);
  const std::int64_t usual =
      left.repeats > 0 || right.repeats > 0 ? sure : std::max(lefts, rights + unmatched);
  const std::int64_t capacity = std::min(options.capacity > 0 ? options.capacity : usual, sure);
  require(capacity <= largest_capacity, "the join may have {} rows; give it a `capacity`",
          capacity);

  const Keys keys = joint_keys(left_table, right_table, left.keys, right.keys);
  const Pairing pairing =
      right.repeats == 1
          ? pair_with_one(left_table, right_table, keys, left.is_checked)
          : pair_with_many(left_table, right_table, keys, options.is_left_join, capacity);
  bound_after_joining(left, right, options.is_left_join);
  if (left.is_checked)
    left.table.add_check(step, "`merge` has left keys that repeat", pairing.has_unique_left);
  if (right.is_checked)
    right.table.add_check(step, "`merge` has right keys that repeat", pairing.has_unique_right);

  Relation result = left.table.successor(step, pairing.capacity);
  result.derive_from(right.table, Overlap::same_rows);
  const bool is_filter = !options.is_left_join && !pairing.fits;
  result.valid = is_filter ? both(pairing.is_kept, pairing.is_matched) : pairing.is_kept;
  result.is_compact = pairing.fits || (options.is_left_join && left_table.is_compact);
  if (pairing.fits && capacity < sure) {
    result.add_check(step, fmt::format("`merge` has more rows than its capacity of {}", capacity),
                     *pairing.fits);
  }
  add_columns(result, left, right, pairing, options);
  return result;
}

Relation isin(const Relation& column, const Relation& values) {
  const Keys keys = identity_keys(stacked({values.only_column(), column.only_column()}));
  Relation result = column, other = values;
  lose_bounds(other.exposures, "`isin` lets one person change any number of other rows");
  result.derive_from(other, Overlap::same_rows);
  result.columns[0].second = {type_of(Kind::boolean),
                              {pair_with_one(column, values, keys, false).is_matched}};
  return result;
}

}  // namespace tercet::tables
