#pragma once

#include "ops/value.h"

namespace tercet::ops {

/// A draw is uniform below 2 to this power.
constexpr int bits_of_a_draw = 30;

/// For each row along the last axis, the index at which its draw falls in the cumulative softmax of
/// the `count` largest `logits`, and any that equal the last. The traffic does not depend on
/// `count`, which is at least 1.
Value sample(const Context& context, const Value& logits, const Value& count, const Value& draws);

}  // namespace tercet::ops
