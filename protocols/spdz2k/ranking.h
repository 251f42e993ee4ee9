#pragma once

#include <span>

#include "protocols/spdz2k/scheme.h"

// `Protocol::rank`, `shuffle` and `reorder`.

namespace tercet::protocols::spdz2k {

/// A radix sort, two bits at a time. The ranks that it opens after each shuffle are outputs.
Ranking rank(Scheme& scheme, std::span<const SortKey> keys, std::int64_t segment);

Ranking shuffle(Scheme& scheme, std::int64_t rows);

Share reorder(Scheme& scheme, const Share& x, const Ranking& ranking, Move move);

}  // namespace tercet::protocols::spdz2k
