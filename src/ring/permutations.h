#pragma once

#include <cstdint>

#include "ring/ring_tensor.h"

// A permutation is a flat tensor that has each position once, in a ring of at most 32 bits.

namespace tercet::ring {

constexpr std::int64_t most_permuted_rows = std::int64_t{1} << 31;

/// The narrowest that holds each position.
Ring ring_of_positions(std::int64_t count);

/// False if a position is repeated or too large. A blank tensor passes.
bool is_permutation(const RingTensor& positions);

/// Row i of the result is row `permutation[i]` of x, along its first axis.
RingTensor take_rows(const RingTensor& x, const RingTensor& permutation);
/// The inverse: row i of x becomes row `permutation[i]`.
RingTensor put_rows(const RingTensor& x, const RingTensor& permutation);

}  // namespace tercet::ring
