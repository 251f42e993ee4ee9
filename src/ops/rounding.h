#pragma once

#include "ops/value.h"

// Exact, whatever the context's rounding. Each costs a comparison.

namespace tercet::ops {

Value floor(const Context& context, const Value& x);

/// From the type `from` to one that does not hold all its values, as in C.
Value cast(const Context& context, const Value& x, DType from, DType to);

}  // namespace tercet::ops
