#pragma once

#include "ops/value.h"

namespace tercet::ops {

/// x / sqrt(y · 2^`exponent`), for y > 0. It is off by less than 6 units plus 2^-13 of the result,
/// which must be below 2^(k-36) units. No inverse root is formed, so y may be as small as a unit.
Value divide_by_root(const Context& context, const Value& x, const Value& y, int exponent);

}  // namespace tercet::ops
