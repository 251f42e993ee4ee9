#pragma once

#include "ops/value.h"

// Truth values are the integers 0 and 1. All of these are exact, for any settled values.

namespace tercet::ops {

Value less(const Context& context, const Value& x, const Value& y);
Value less_equal(const Context& context, const Value& x, const Value& y);
Value equal(const Context& context, const Value& x, const Value& y);
Value is_not_zero(const Context& context, const Value& x);

Value logical_not(const Context& context, const Value& x);
Value logical_and(const Context& context, const Value& x, const Value& y);
Value logical_xor(const Context& context, const Value& x, const Value& y);

/// One product, or none if the condition or both choices are public.
Value where(const Context& context, const Value& condition, const Value& x, const Value& y);

Value abs(const Context& context, const Value& x);
Value sign(const Context& context, const Value& x);

}  // namespace tercet::ops
