#pragma once

#include <span>

#include "protocols/common/masked.h"
#include "protocols/protocol.h"

// `Protocol::rank`, `shuffle` and `reorder` for holders with a dealer.

namespace tercet::protocols {

struct MaskedKey {
  /// In the tiles of `split`, and in a power-of-two ring of at least `bits` bits.
  MaskedTiles values;
  int bits;
};

/// A radix sort, two bits at a time. With two holders and positions of m bits, a key's bit takes
/// four rounds and about 9m bits for each row.
Ranking rank_rows(const Team& team, std::vector<MaskedKey> keys, std::int64_t rows,
                  std::int64_t segment);

Ranking shuffle_rows(const Team& team, std::int64_t rows);

RingTensor reorder_rows(const Team& team, const RingTensor& share, const Ranking& ranking,
                        Move move);

}  // namespace tercet::protocols
