#pragma once

#include "tercet/export.h"
#include "tercet/tensor.h"

// Checks that a program asks of the guard. Each gives `x` as it is, and what is computed from that
// fails with `Failure::range` unless the check has passed. Without the guard nothing is checked.

namespace tercet {

/// What the message of a failure names.
enum class Requirement {
  /// A table has room for its rows, and no missing value or row where none may be.
  table,
  /// A category or label is among those that a model knows.
  known,
  /// An iteration has converged.
  converged,
  /// Numbers are in the order that a function needs.
  ordered,
};

/// All of `condition` must be true.
TERCET_API Tensor requiring(const Tensor& x, const Tensor& condition, Requirement kind);

/// An input `x` must be from `low` to `high` where it `is_present`, and 0 elsewhere. Only a
/// protocol that catches cheats checks this, since the others trust its owner to.
TERCET_API Tensor requiring_bounds(const Tensor& x, const Tensor& is_present, std::int64_t low,
                                   std::int64_t high);

/// All of `sizes`, such as the pivots of a matrix whose rows are scaled to 1, must be at least
/// 2^14 units and at least 2^-40. Below that, the matrix counts as singular.
TERCET_API Tensor requiring_regular(const Tensor& x, const Tensor& sizes);

/// Lets `masking_number`, a negative power of two, stand for -infinity beside `x`. What passes is
/// smaller than half of it in size, and what is smaller than an eighth of it is sure to pass.
TERCET_API Tensor requiring_maskable(const Tensor& x, double masking_number);

}  // namespace tercet
