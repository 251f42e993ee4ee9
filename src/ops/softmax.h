#pragma once

#include "ops/value.h"

// `axes` are neighbours, and the results have the shape of `around`.

namespace tercet::ops {

/// For any x. A row of n takes ceil(log2 n) comparisons one after the other, for its maximum.
/// The second of the two on one value reuses that, and the exponentials.
Value softmax(const Context& context, const Value& x, const Shape& axes);
Value log_softmax(const Context& context, const Value& x, const Shape& axes);

}  // namespace tercet::ops
