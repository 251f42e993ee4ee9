#pragma once

#include <array>

#include "ops/value.h"
#include "tercet/operations.h"

// All are exact. A reduction of n values takes ceil(log2 n) comparisons one after the other.

namespace tercet::ops {

/// The bits of `x` once it has paid what it owes. The guard checks that they are no more than
/// `Context::narrowed_bits`.
int narrowed_width(const Context& context, const Value& x);

/// Pays a truncation that is owed in the same rounds.
Value relu(const Context& context, const Value& x);

/// That, and whether each element is positive. `where` then chooses by those bits at less cost.
std::array<Value, 2> rectify(const Context& context, const Value& x);

/// The memo of truth values that are the opposite of a protocol's signs.
struct OppositeSign {
  protocols::Sign sign;
};

Value maximum(const Context& context, const Value& x, const Value& y);
Value minimum(const Context& context, const Value& x, const Value& y);

/// Minus x, less one unit: the opposite order in the same width. Twice gives x again. No round.
Value reversed(const Context& context, const Value& x);

/// Refuses a ring that cannot hold indices into `count` elements, for the operation `name`.
void require_indices(const Context& context, std::int64_t count, const char* name);

/// Over sorted `axes`. The result is flat.
Value max(const Context& context, const Value& x, const Shape& axes);
Value min(const Context& context, const Value& x, const Shape& axes);
Value argmax(const Context& context, const Value& x, std::int64_t axis, Ties ties);

}  // namespace tercet::ops
