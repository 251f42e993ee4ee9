#pragma once

#include <span>
#include <vector>

#include "protocols/spdz2k/scheme.h"

// Products, quotients and choices of authenticated numbers. Only their openings take rounds.

namespace tercet::protocols::spdz2k {

std::vector<Share> multiply(Scheme& scheme, std::span<const Product> products);

/// `Protocol::truncate`.
Share truncate(Scheme& scheme, const Share& x, int bits, Rounding rounding);
/// x in another ring. A wider one has the needs of `truncate`.
Share resize(Scheme& scheme, const Share& x, const Ring& ring);
/// x times the power of two by which `ring` is larger than its own.
Share at_top_of(const Scheme& scheme, const Share& x, const Ring& ring);

/// Masked bits as 0 and 1, flat. With several `runs` of `count` bits, one follows the other.
Share as_integers(Scheme& scheme, const Masked& bits, const Ring& ring, std::int64_t count,
                  std::int64_t runs = 1);

/// Each value where its bit is set, and 0 elsewhere.
std::vector<Share> select(Scheme& scheme, const MaskedTiles& bits, std::span<const Share> values);

/// `Protocol::steps`.
Share steps(Scheme& scheme, const Share& x, int width, const RingTensor& thresholds,
            const RingTensor& rises);

}  // namespace tercet::protocols::spdz2k
