#pragma once

#include <span>

#include "protocols/spdz2k/scheme.h"

// The guard's tests. A `Tag` is an authenticated count of failures, so a cheater can bend it no
// more than any other number.

namespace tercet::protocols::spdz2k {

Tag test_width(Scheme& scheme, const Share& x, int width);
Tag test_bits(Scheme& scheme, const Share& bits);
Tag merge(const Tag& x, const Tag& y);
Share verdicts(Scheme& scheme, std::span<const Tag> tags, const Ring& ring);

/// Whether the low `bits` bits of each element are zero, as 0 and 1 in `ring`.
Share is_zero(Scheme& scheme, const Share& x, int bits, const Ring& ring);

}  // namespace tercet::protocols::spdz2k
