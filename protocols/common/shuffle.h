#pragma once

#include <vector>

#include "protocols/common/masked.h"

namespace tercet::protocols {

/// Exactly uniform, from a `seed` of 128 bits. It is blank if that is.
RingTensor random_permutation(const RingTensor& seed, std::int64_t count);
/// A seed for it that only this role knows.
RingTensor private_seed();
/// One that the first holder sends to the others, and that the dealer never sees. One round.
RingTensor seed_of_first_holder(const Holders& holders);

/// A permutation of rows with a factor for each holder, which only it and the dealer know. It may
/// move any number of tensors, since each gets pads of its own.
class Shuffle {
 public:
  enum class Way { forward, back };

  /// No traffic.
  Shuffle(const Team& team, std::int64_t rows);

  /// Fresh shares of each tensor with its first axis moved. It takes a round for each holder, and
  /// with n holders 2n - 1 elements for each of a tensor's.
  std::vector<RingTensor> apply(const Team& team, const std::vector<RingTensor>& shares,
                                Way way) const;

 private:
  std::vector<RingTensor> factors_;
};

}  // namespace tercet::protocols
