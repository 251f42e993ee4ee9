#pragma once

#include <span>
#include <vector>

#include "protocols/spdz2k/scheme.h"

// The ways onto shares. Whoever brings a value sends it to all holders, under a mask that the
// dealer knows and authenticates.

namespace tercet::protocols::spdz2k {

/// One round, and a comparison for each input whose bounds are exact.
std::vector<Share> input(Scheme& scheme, std::span<const Input> inputs);

/// A client gives every holder its masked value, and the provider the mask's seed.
std::vector<Buffer> split_for_all(const RingTensor& value, int holders);
std::size_t size_from_client(const Scheme& scheme, const Ring& ring, const Shape& shape);
Share from_client(Scheme& scheme, const Buffer& part, const Ring& ring, const Shape& shape);

}  // namespace tercet::protocols::spdz2k
