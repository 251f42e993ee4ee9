#pragma once

#include "ring/ring_tensor.h"

// The public numbers that functions are computed from. They follow from the ring and the precision
// alone, and are worked out in software floating point of 168 bits, so that roles on different
// machines get the same ones.

namespace tercet::ops {

/// Step functions that share their rising `thresholds`. Row i of `values` holds function i below
/// the first threshold, and then from each threshold on.
struct Table {
  ring::RingTensor thresholds;
  ring::RingTensor values;
};

/// The bits that a factor's fraction has beyond those of what it multiplies: see `times_factor`.
constexpr int factor_guard_bits = 2;

}  // namespace tercet::ops
