#pragma once

#include "ops/value.h"
#include "tercet/operations.h"

// All are exact. A reduction of n values takes ceil(log2 n) comparisons one after the other.

namespace tercet::ops {

/// Pays a truncation that is owed in the same rounds.
Value relu(const Context& context, const Value& x);

Value maximum(const Context& context, const Value& x, const Value& y);

/// Over sorted `axes`. The result is flat.
Value max(const Context& context, const Value& x, const Shape& axes);
Value argmax(const Context& context, const Value& x, std::int64_t axis, Ties ties);

}  // namespace tercet::ops
