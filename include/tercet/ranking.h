#pragma once

#include <vector>

#include "tercet/export.h"
#include "tercet/tensor.h"

// Moving whole rows by a secret order, in traffic that grows only with their number. Rows are the
// first axis. tercet/table.h is built on these.

namespace tercet {

struct SortKey {
  /// One for each row.
  Tensor values;
  /// Unless it is 0, the values are integers, and only so many low bits of them count, as an
  /// unsigned number. The cost grows with the bits.
  int bits = 0;
};

/// Each row's place in the stable, ascending order of `keys`. The first key counts most.
TERCET_API Tensor rank_rows(const std::vector<SortKey>& keys);
/// A uniform order for the rows of `x`, which no role knows.
TERCET_API Tensor random_ranks(const Tensor& x);

// These three take the result of one of those two. Any other `ranks` are ranked first, which costs
// a sort.

/// Moves each row to its rank.
TERCET_API Tensor reorder(const Tensor& x, const Tensor& ranks);
/// Undoes `reorder`.
TERCET_API Tensor restore_order(const Tensor& x, const Tensor& ranks);
/// The rows of `sources` stand for the first of the ranked rows. Every ranked row gets the last
/// source that ranks before it, or else zeros.
TERCET_API Tensor latest_before(const Tensor& sources, const Tensor& ranks);

/// 0, 1, 2 and so on, as a public tensor that takes no room in a plan.
TERCET_API Tensor row_numbers(std::int64_t count);

}  // namespace tercet
