#pragma once

#include <vector>

#include "protocols/spdz2k/scheme.h"

// Circuits on authenticated bits. Each takes masked numbers, and gives bits under new masks.

namespace tercet::protocols::spdz2k {

/// `Comparator::less`. It takes a round for each halving of `bits`, and about 2.5 dealt bits with
/// their MACs for each. A large tensor goes in slices, one after the other.
MaskedTiles less(Scheme& scheme, const MaskedTiles& values, int bits, const Offsets& offsets = {});

/// Whether the low `bits` bits of each value are zero.
MaskedTiles are_zero(Scheme& scheme, const MaskedTiles& values, int bits);

/// The low `bits` bits of a flat value, from the lowest on. Each takes a round.
std::vector<Masked> decompose(Scheme& scheme, const Masked& value, int bits);

}  // namespace tercet::protocols::spdz2k
