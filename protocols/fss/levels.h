#pragma once

#include <cstdint>

#include "crypto/fixed_key_hash.h"

// One level of the walks down many half-trees, on the widest vectors at hand. Nothing branches on a
// secret. `turns` has both halves of each block alike, and its `bit` is 1 where the path goes
// right.

namespace tercet::protocols {

/// The dealer's: `seeds` and `hashes` are the first holder's, then the second's.
void make_level(crypto::Block* seeds, const crypto::Block* hashes, const crypto::Block* turns,
                int bit, crypto::Block* corrections, std::int64_t count);

/// A holder's. The low bit of `passed` flips wherever the control bit does on a left turn.
void follow_level(crypto::Block* seeds, const crypto::Block* hashes, const crypto::Block* turns,
                  int bit, const crypto::Block* corrections, crypto::Block* passed,
                  std::int64_t count);

}  // namespace tercet::protocols
