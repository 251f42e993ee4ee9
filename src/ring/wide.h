#pragma once

#include <cstddef>

#include "ring/kernels.h"
#include "ring/ring.h"

// Rings wider than 128 bits, and any modulus, on Boost.Multiprecision.

namespace tercet::ring {

const Kernels& wide_kernels();

// These two take any ring whose words are 64-bit limbs, and read its elements as signed: from
// -floor(q/2) up. A `long double` holds every 64-bit integer exactly.

/// False if `value`, a whole number, is not one of the ring's.
bool store_signed(const Ring& ring, std::byte* word, long double value);
long double load_signed(const Ring& ring, const std::byte* word);

}  // namespace tercet::ring
