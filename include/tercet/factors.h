#pragma once

#include "tercet/array.h"
#include "tercet/export.h"
#include "tercet/tensor.h"

// Secret factors that fixed point would round away, or whose products it could not hold.

namespace tercet {

/// The owner shares these in place of `factors`, which must be below 2^62 in size. They are int64,
/// with a new first axis of 49.
TERCET_API Array factor_digits(const Array& factors);

/// The floating `x` times the factors that `digits` were made of. In a ring of 64 bits a factor is
/// exact to 2^-56, and `x` and the result may take half of the ring's range.
TERCET_API Tensor scale(const Tensor& x, const Tensor& digits);

}  // namespace tercet
