#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ring/kernels.h"
#include "ring/ring.h"

// Rings wider than 512 bits, and any modulus.

namespace tercet::ring {

/// Their time does not depend on the elements.
const Kernels& wide_kernels();

/// 2^(128 n) over a modulus of n limbs, rounded down.
std::vector<std::uint64_t> reciprocal_of(const Ring& ring);

// These two take any ring whose words are 64-bit limbs, and read its elements as signed: from
// -floor(q/2) up. A `long double` holds every 64-bit integer exactly.

/// False if `value`, a whole number, is not one of the ring's.
bool store_signed(const Ring& ring, std::byte* word, long double value);
long double load_signed(const Ring& ring, const std::byte* word);

}  // namespace tercet::ring
