#pragma once

#include "ops/value.h"
#include "ring/bilinear.h"

// Both operands of a binary operation are floating, or both are integers.

namespace tercet::ops {

/// Exact. No round.
Value add(const Context& context, const Value& x, const Value& y);
Value subtract(const Context& context, const Value& x, const Value& y);

/// `add`, for a caller that will not read `x` again. Unless another value shares its memory, the
/// sum is written over it, which spares a new buffer.
Value add_over(const Context& context, const Value& x, const Value& y);

/// One round if both operands are secret. A fixed-point result owes a truncation, and until that is
/// paid it must stay below 2^(k - 2 - 2f). If the context lifts products, it may be lifted instead.
Value product(const Context& context, const ring::Bilinear& operation, const Value& x,
              const Value& y);

/// Element-wise. A public factor keeps k/2 - 1 significant bits however small it is, and the other
/// operand may have any size that fits the ring. Unless the factor is an integer or a power of two,
/// that costs up to two truncations. A product times 2^f keeps all its bits.
Value multiply(const Context& context, const Value& x, const Value& y);

/// Over sorted `axes`. The result is flat.
Value sum(const Context& context, const Value& x, const Shape& axes);
Value mean(const Context& context, const Value& x, const Shape& axes);
Value cumsum(const Context& context, const Value& x, std::int64_t axis);

}  // namespace tercet::ops
