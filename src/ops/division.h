#pragma once

#include "ops/value.h"

// The work on a divisor is done once for each of its elements, before it is broadcast.

namespace tercet::ops {

/// For any x and any y but zero whose quotient is below 2^(k-4-f). Off by less than 3 units plus
/// 2^-(F-3) of the result, at the fine scale F.
Value divide(const Context& context, const Value& x, const Value& y);

/// Of integers, exactly, toward zero. Needs 0 < |y| < 2^(k-5).
Value trunc_divide(const Context& context, const Value& x, const Value& y);

}  // namespace tercet::ops
