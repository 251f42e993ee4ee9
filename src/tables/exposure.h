#pragma once

#include <cstdint>
#include <map>
#include <string>

// What a result shows of each table that it derives from. It follows from the query alone, so an
// owner's worker can work it out for itself.

namespace tercet::tables {

/// Of one step. The steps of a query have rising numbers.
using StepId = std::int64_t;

struct Exposure {
  bool has_person = false;
  /// False once all that derives from the table has noise.
  bool is_exact = true;
  /// While it is exact: how many rows may come or go if one person does. 0 if nothing bounds that.
  std::int64_t rows = 0;
  /// Why nothing does.
  std::string cause = {};
  /// What each noisy step on the way spends.
  std::map<StepId, double> epsilons = {};
  /// All that derives from the table has passed an aggregate that leaves out smaller groups.
  std::int64_t smallest_group = 0;

  /// `factor` 0 leaves the rows without a bound, for that `reason`.
  void multiply_rows(std::int64_t factor, const std::string& reason);
  double epsilon() const;
};

/// By each table's "OWNER/NAME".
using Exposures = std::map<std::string, Exposure>;

void lose_bounds(Exposures& exposures, const std::string& reason);

/// What one person's rows in two operands come to.
enum class Overlap { same_rows, other_rows };
Exposures combined(Exposures x, const Exposures& y, Overlap overlap);

}  // namespace tercet::tables
