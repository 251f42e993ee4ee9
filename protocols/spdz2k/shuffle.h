#pragma once

#include <vector>

#include "protocols/spdz2k/scheme.h"

namespace tercet::protocols::spdz2k {

/// A permutation of rows with a factor for each holder, which only it and the dealer know.
///
/// Each holder in turn moves the masked rows, and sends them to all under a new pad. Each turn is
/// checked against the one before. One check at the end would not do: an error before an honest
/// holder's turn and another after it would cancel if the cheater had guessed where a row goes.
class CheckedShuffle {
 public:
  enum class Way { forward, back };

  /// No traffic.
  CheckedShuffle(Scheme& scheme, std::int64_t rows);

  /// x with its first axis moved. It takes a round for each holder.
  Share apply(Scheme& scheme, const Masked& x, Way way) const;

 private:
  std::vector<RingTensor> factors_;
};

}  // namespace tercet::protocols::spdz2k
