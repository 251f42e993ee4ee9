#pragma once

#include <span>
#include <vector>

#include "protocols/spdz2k/scheme.h"

// The ways off shares. Each opens its value under a new mask, and checks that opening.

namespace tercet::protocols::spdz2k {

/// The dealer gives the mask to the recipients. Seven rounds.
std::vector<RingTensor> reveal(Scheme& scheme, std::span<const Output> outputs);

/// Each holder gives a client the masked value, and the provider gives it the mask.
Buffer for_client(Scheme& scheme, const Share& x);
RingTensor join_from_all(std::span<const Buffer> parts, const Ring& ring, const Shape& shape);

/// The masked value, and six words: this holder's seed of the mask, and a digest of all the seeds.
/// No MAC key is saved.
std::vector<RingTensor> save(Scheme& scheme, const Share& x);
/// The holders send their seeds to the provider, which authenticates the mask anew. It knew that
/// before, and never sees the masked value.
Share load(Scheme& scheme, const std::vector<RingTensor>& saved);

}  // namespace tercet::protocols::spdz2k
