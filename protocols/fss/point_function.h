#pragma once

#include "crypto/fixed_key_hash.h"
#include "protocols/share.h"

namespace tercet::protocols {

/// Half-tree distributed point functions, for a batch of secret points of one width.
///
/// Each holder has a root seed for each point, and both have the same corrections: [levels + 1,
/// points] blocks, so that a level of the whole batch is hashed at once. The holders' seeds differ
/// by one constant along the path to the point, and are equal off it. Blocks are in the 128-bit
/// ring, and blank arguments give blank results.
class PointFunctions {
 public:
  enum class Kind {
    less,   ///< XOR shares of [x < point]
    equal,  ///< XOR shares of [x = point]
    unit,   ///< additive shares of [x = point], for every x at once
  };

  /// The hash's key is public.
  PointFunctions(Kind kind, int bits, const RingTensor& hash_key);

  /// The dealer's side. Only the low `bits` bits of each point count.
  RingTensor corrections(const RingTensor& points, const RingTensor& first_roots,
                         const RingTensor& second_roots);

  /// For `less` and `equal`: this holder's bit at each x, as 0 or 1.
  RingTensor evaluate(const RingTensor& x, const RingTensor& roots, const RingTensor& corrections,
                      bool is_first);

  /// For `unit`: this holder's share of `table[x - point]`, with the index modulo 2^bits.
  RingTensor look_up(const RingTensor& x, const RingTensor& table, const RingTensor& roots,
                     const RingTensor& corrections, bool is_first);

 private:
  Kind kind_;
  int bits_;
  /// The last bits need no level: one block holds the answers for all of them.
  int leaf_bits_;
  std::unique_ptr<crypto::FixedKeyHash> hash_;
};

}  // namespace tercet::protocols
