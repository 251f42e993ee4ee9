#pragma once

#include "ring/kernels.h"
#include "ring/ring.h"

namespace tercet::ring {

/// `Kernels::multiply_block` in vector registers, for a power of two in 2 to 8 limbs. Does nothing
/// and returns false if the shapes or the CPU make that slower than multiplying whole limbs.
bool multiply_in_digits(const Ring& ring, const Matrix& result, const Matrix& x, const Matrix& y);

}  // namespace tercet::ring
