#pragma once

#include <limits>
#include <string>

#include "ring/ring_tensor.h"
#include "tercet/array.h"

// Between clear numbers and ring elements. A number v with `scale` fractional bits is the element
// round(v · 2^scale), in two's complement.

namespace tercet::ring {

/// As `size_bits`: every signed number of the ring will do.
constexpr int whole_ring = std::numeric_limits<int>::max();

/// Refuses NaN, infinity and an element whose size is not below 2^`size_bits`. The message begins
/// with `what` and gives the position, never the value.
RingTensor encode(const Array& values, const Ring& ring, int scale, int size_bits,
                  const std::string& what);

/// Fails with `Failure::range` if a number is not one of `dtype`. An integer type needs scale 0.
Array decode(const RingTensor& x, int scale, DType dtype, const std::string& what);

}  // namespace tercet::ring
