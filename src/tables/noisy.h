#pragma once

#include <map>
#include <set>
#include <string>

#include "tables/statistics.h"

namespace tercet::tables {

/// Refuses what cannot be made differentially private, with the reason. It gives the most rows that
/// one person of any table may add or take away.
std::int64_t rows_of_a_person(const Relation& table);

/// With a real column as a decimal, since noise is on the integers. Refuses one without bounds.
Column on_a_grid(const Column& column, const std::string& name);

/// Counts and sums with Laplace noise. Those that are measured share ε equally.
class NoisyStatistics {
 public:
  /// `exact` is of `table`.
  NoisyStatistics(Statistics& exact, const Relation& table, std::int64_t person_rows,
                  double epsilon, const std::set<std::string>& counted,
                  const std::set<std::string>& summed);

  const Column& count(const std::string& name) const { return counts_.at(name); }
  const Column& sum(const std::string& name) const { return sums_.at(name); }

 private:
  std::map<std::string, Column> counts_, sums_;
};

}  // namespace tercet::tables
