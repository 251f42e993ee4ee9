#pragma once

#include "ops/value.h"

// Functions of whole rows. `axes` are neighbours, and the results have the shape of `around`.

namespace tercet::ops {

/// For any x. A row of n takes ceil(log2 n) comparisons one after the other, for its maximum.
/// The second of the two on one value reuses that, and the exponentials.
Value softmax(const Context& context, const Value& x, const Shape& axes);
Value log_softmax(const Context& context, const Value& x, const Shape& axes);

/// Each row is scaled to its own size before anything is squared, so that wide and narrow rows are
/// alike. The distances from a row's first element must sum to less than 2^(k-12-f).
Value layer_norm(const Context& context, const Value& x, const Shape& axes, double epsilon);

}  // namespace tercet::ops
