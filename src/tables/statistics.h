#pragma once

#include <map>
#include <optional>
#include <string>

#include "tables/groups.h"

namespace tercet::tables {

/// The exact aggregates of a table's columns, for each of its groups or else for all its rows.
/// Columns are named, so that aggregates of one column share their steps.
class Statistics {
 public:
  /// `table` must outlive it. Its rows that are in use are those of `groups`.
  Statistics(const Relation& table, std::optional<Groups> groups);

  /// Of the values that are present.
  const Column& count(const std::string& name);
  const Column& sum(const std::string& name);
  Column variance(const std::string& name, bool takes_root);
  Column extreme(const std::string& name, bool is_largest);
  Column quantile(const std::string& name, double part);

 private:
  const Column& in_order(const std::string& name);
  Tensor total(const Tensor& x) const;
  Tensor has_at_least(const std::string& name, std::int64_t values);
  /// Of each group's values in rising order, those at `places`, which may have several runs.
  Column ranked(const std::string& name, const std::vector<Tensor>& places);

  const Relation& table_;
  std::optional<Groups> groups_;
  std::map<std::string, Column> sorted_, by_value_, counts_, sums_;
};

/// From a sum and a count. It is missing unless the count is positive.
Column mean_of(const Column& sum, const Column& count);

}  // namespace tercet::tables
