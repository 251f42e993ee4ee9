#include "tables/aggregate.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "io/columns.h"
#include "tables/arithmetic.h"
#include "tables/formulas.h"
#include "tables/noisy.h"
#include "tables/rows.h"

namespace tercet::tables {
namespace {

/// Of a column that is present in each of the table's own rows.
const std::string every_row = "every row";

/// How many values the keys can have together, or infinity.
double count_possible(const Relation& table, const GroupOptions& options) {
  double count = 1;
  for (const std::string& key : options.keys) {
    const Column& column = table.column(key);
    const bool has_missing = column.present && !options.drops_missing_keys;
    count *= is_bounded(column.type) ? column.type.high - column.type.low + (has_missing ? 2 : 1)
                                     : HUGE_VAL;
  }
  return count;
}

/// The rows that are grouped. It has the keys as "key NAME", `every_row`, and the columns that are
/// aggregated as "of NAME". If all groups are wanted, each gets a row in which all else is missing.
Relation rows_to_group(const Relation& table, const std::vector<Aggregate>& aggregates,
                       const GroupOptions& options) {
  Relation rows = table;
  rows.columns = {{every_row, {type_of(Kind::boolean), {truths({}, table.capacity)}}}};
  for (const Aggregate& wanted : aggregates) {
    if (wanted.function == "size") continue;
    const bool is_summed = wanted.function == "sum" || wanted.function == "mean";
    const Column& column = table.column(wanted.column);
    rows.columns.emplace(
        is_summed ? rows.columns.begin() : rows.columns.end(), "of " + wanted.column,
        options.epsilon > 0 && is_summed ? on_a_grid(column, wanted.column) : column);
  }
  std::vector<std::pair<std::string, Column>> keys;
  for (const std::string& key : options.keys) {
    Column column = table.column(key);
    if (options.drops_missing_keys) {
      rows.valid = both(rows.valid, std::exchange(column.present, {}));
      column.is_clean = true;
    }
    keys.emplace_back("key " + key, column);
  }
  if (!options.has_all_groups || keys.empty()) {
    rows.columns.insert(rows.columns.end(), keys.begin(), keys.end());
    return rows;
  }

  const double possible = count_possible(table, options);
  require(possible <= most_categories && options.drops_missing_keys,
          "the list of groups must be public here, so group by categories, bools or integers with "
          "narrow bounds, of at most {} values together, and drop missing keys",
          most_categories);
  const auto count = static_cast<std::int64_t>(possible);
  for (auto& [name, column] : rows.columns) column = padded(column, 0, count);
  rows.capacity += count;
  if (rows.valid) rows.valid = concatenate({*rows.valid, truths({}, count)});
  for (std::int64_t stride = count; const auto& [name, column] : keys) {
    const auto low = static_cast<std::int64_t>(column.type.low);
    const std::int64_t size = static_cast<std::int64_t>(column.type.high) - low + 1;
    stride /= size;
    std::vector<std::int64_t> values(count);
    for (std::int64_t i = 0; i < count; ++i) values[i] = low + i / stride % size;
    const Tensor more = constant(Array({count}, values).astype(held_type(column.type)));
    rows.columns.emplace_back(name, stacked({column, {column.type, {more}}}));
  }
  return rows;
}

class Aggregation {
 public:
  Aggregation(const Relation& rows, const std::optional<Groups>& groups, const Relation& table,
              const std::vector<Aggregate>& aggregates, const GroupOptions& options)
      : table_(table), smallest_(options.smallest_group), exact_(rows, groups) {
    if (options.epsilon == 0) return;
    std::set<std::string> counted, summed;
    if (smallest_ > 0) counted.insert(every_row);
    for (const Aggregate& wanted : aggregates) {
      const std::string& function = wanted.function;
      require(function == "size" || function == "count" || function == "sum" || function == "mean",
              "with noise there is size, count, sum and mean, but no {:?}", function.substr(0, 40));
      if (function != "sum") counted.insert(counted_for(wanted));
      if (function == "sum" || function == "mean") summed.insert("of " + wanted.column);
    }
    noisy_.emplace(exact_, rows, rows_of_a_person(table), options.epsilon, counted, summed);
  }

  /// Whether each group is large enough to be shown.
  Mask is_shown() { return is_large(every_row); }

  Column compute(const Aggregate& wanted) {
    // Without noise, a column's few values must not show through a large group.
    const std::string counted = counted_for(wanted);
    return masked(unsuppressed(wanted),
                  noisy_ || counted == every_row ? Mask() : is_large(counted));
  }

 private:
  std::string counted_for(const Aggregate& wanted) const {
    return wanted.function != "size" && table_.column(wanted.column).present ? "of " + wanted.column
                                                                             : every_row;
  }

  const Column& count(const std::string& name) {
    return noisy_ ? noisy_->count(name) : exact_.count(name);
  }
  const Column& sum(const std::string& name) {
    return noisy_ ? noisy_->sum(name) : exact_.sum(name);
  }
  Mask is_large(const std::string& name) {
    return smallest_ > 0 ? Mask(greater_equal(count(name).values(), whole(smallest_))) : Mask();
  }

  Column unsuppressed(const Aggregate& wanted) {
    const std::string &function = wanted.function, name = "of " + wanted.column;
    if (function == "size" || function == "count") return count(counted_for(wanted));
    if (function == "sum") return sum(name);
    if (function == "mean") return mean_of(sum(name), count(counted_for(wanted)));
    if (function == "var" || function == "std") return exact_.variance(name, function == "std");
    if (function == "min" || function == "max") return exact_.extreme(name, function == "max");
    require(function == "quantile",
            "the aggregates are size, count, sum, mean, var, std, min, max and quantile");
    return exact_.quantile(name, wanted.quantile);
  }

  const Relation& table_;
  std::int64_t smallest_;
  Statistics exact_;
  std::optional<NoisyStatistics> noisy_;
};

void update_exposures(StepId step, Relation& result, const Relation& table,
                      const std::vector<Aggregate>& aggregates, const GroupOptions& options) {
  bound_after_grouping(result, table, options.keys);
  for (const Aggregate& wanted : aggregates) {
    const std::string& function = wanted.function;
    if (options.epsilon > 0 || function == "size" || function == "count" || function == "min" ||
        function == "max") {
      continue;
    }
    const double largest = largest_size(table.column(wanted.column).type);
    const double term =
        function == "var" || function == "std" ? 0x1p18 * largest * largest : largest;
    if (!(term * static_cast<double>(table.capacity) <= largest_safe_size)) {
      lose_bounds(result.exposures,
                  "the answer would show whether a sum is too large; `clip` its column first");
    }
  }
  for (auto& [source, exposure] : result.exposures) {
    exposure.smallest_group = std::max(exposure.smallest_group, options.smallest_group);
    if (options.epsilon == 0 || !exposure.has_person || !exposure.is_exact) continue;
    exposure.is_exact = false;
    exposure.epsilons[step] = options.epsilon;
  }
  if (options.epsilon == 0) return;
  for (auto& [name, column] : result.columns) column.identifies.clear();
}

}  // namespace

Relation aggregate(StepId step, const Relation& table, const std::vector<Aggregate>& aggregates,
                   GroupOptions options) {
  constexpr double least_epsilon = 1e-6, most_epsilon = 1e6;
  require(
      options.epsilon == 0 || (options.epsilon >= least_epsilon && options.epsilon <= most_epsilon),
      "epsilon must be from {} to {}", least_epsilon, most_epsilon);
  require(options.capacity >= 0 && options.smallest_group >= 0,
          "a capacity or a smallest group cannot be negative");
  require(std::set(options.keys.begin(), options.keys.end()).size() == options.keys.size(),
          "a key is named twice");
  require(options.epsilon == 0 || options.is_sorted,
          "with noise, groups are sorted, since their first rows would show who is there");
  options.has_all_groups |= options.epsilon > 0;
  const Relation rows = rows_to_group(table, aggregates, options);
  const auto sure = static_cast<std::int64_t>(
      std::min(count_possible(table, options), static_cast<double>(rows.capacity)));
  const std::int64_t capacity =
      options.capacity > 0 && !options.has_all_groups ? std::min(options.capacity, sure) : sure;

  // Few groups are cheaper to sort afterwards, than many rows by long texts.
  const auto is_hashed = [&](const std::string& key) {
    return order_keys(table.column(key)).size() > identity_keys(table.column(key)).size() + 1;
  };
  const bool sorts_later = options.is_sorted && 4 * capacity <= rows.capacity &&
                           std::ranges::any_of(options.keys, is_hashed);
  Keys order, identity;
  for (const std::string& key : options.keys) {
    append(order, order_keys(rows.column("key " + key)));
    append(identity, identity_keys(rows.column("key " + key)));
  }
  std::optional<Groups> groups;
  if (!order.empty())
    groups.emplace(options.is_sorted && !sorts_later ? order : identity, identity, rows.valid,
                   capacity);

  Relation result = table.successor(step, capacity);
  Aggregation aggregation(rows, groups, table, aggregates, options);
  const Mask is_shown = aggregation.is_shown();
  for (const std::string& key : options.keys) {
    result.columns.emplace_back(key, moved(rows.column("key " + key), [&](const Tensor& x) {
                                  return groups->last(groups->sorted(x));
                                }));
  }
  for (const Aggregate& wanted : aggregates) try {
      Column column = masked(aggregation.compute(wanted), groups ? Mask() : is_shown);
      column.identifies.clear();
      result.columns.emplace_back(wanted.name, column);
    } catch (const Error& error) {
      fail(error.failure(), "the {} of {}: {}", wanted.function.substr(0, 40),
           io::listed({wanted.column}), error.what());
    }
  update_exposures(step, result, table, aggregates, options);
  result.is_scalar = !groups;
  if (!groups) return result;

  result.valid = both(options.has_all_groups ? Mask() : groups->exists(), is_shown);
  result.is_compact = !is_shown;
  if (capacity < sure) {
    result.add_check(step,
                     fmt::format("`groupby` has more groups than its capacity of {}", capacity),
                     less_equal(groups->count(), whole(capacity)));
  }
  if (options.is_sorted && !sorts_later) return result;
  Keys last = true_first(result.valid);
  if (!sorts_later)
    last.push_back(
        {groups->first(groups->sorted(row_numbers(rows.capacity))), bits_for(rows.capacity)});
  for (const std::string& key : sorts_later ? options.keys : Names())
    append(last, order_keys(result.column(key)));
  return reordered(step, result, rank_rows(last));
}

}  // namespace tercet::tables
