#pragma once

#include <span>
#include <vector>

#include "protocols/common/holders.h"
#include "provider/dealing.h"

namespace tercet::protocols::spdz2k {

/// SHA-256 of the SHA-256 of each, as four words. It is blank if any of them is.
RingTensor digest_of(std::span<const RingTensor> tensors);

/// False if either is blank.
bool differ(const RingTensor& x, const RingTensor& y);

/// A blank seed gives blanks.
provider::Source source_of(const RingTensor& seed);

/// A seed of two words for each holder, which only it and the dealer have. No traffic.
std::vector<RingTensor> deal_seeds(const Holders& holders, provider::Dealing& dealing);

/// The dealer's digest of its `tensors`, at every role.
RingTensor announce_digest(provider::Dealing& dealing, std::span<const RingTensor> tensors);

}  // namespace tercet::protocols::spdz2k
