#pragma once

#include "ops/ranking.h"

// What decision trees need beside products.

namespace tercet::ops {

/// A margin is the difference of two results of `float32_order`.
constexpr int margin_width = 33;

/// The bits of the size of x as a float32, with the sign of x. These integers have the order of the
/// numbers. A tie in rounding goes away from zero.
Value float32_order(const Context& context, const Value& x);

/// tercet/trees.h describes it.
Value reached_leaves(const Context& context, const Value& margins, const Ranks& tour,
                     const Value& expected, int bits);

}  // namespace tercet::ops
