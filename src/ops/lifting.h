#pragma once

#include "ops/value.h"

// A product that could wrap is made in a ring twice as wide. It can stay there, with all its
// fractional bits, while it is summed, scaled, divided or its root is taken. So a variance or a
// norm is right whenever it fits, however large or small the squares are.

namespace tercet::ops {

/// With twice the ring's bits, and twice the fractional bits.
Context doubled(const Context& context);

/// The same number at the same scale, in the ring of `target`. One round, unless an owner knows it.
Secret extended(const Context& context, const Secret& x, const Context& target);

/// Any value, as an ordinary one of `doubled(context)`.
Value lifted(const Context& context, const Value& x);
/// Marks a value of `doubled(context)`, so that it can be passed around among those of `context`.
Value as_lifted(const Context& context, const Value& x);

/// Any value, as an ordinary one of `context`. The guard checks that a lifted one fits.
Value lowered(const Context& context, const Value& x);

}  // namespace tercet::ops
