#pragma once

#include <string_view>
#include <vector>

#include "protocols/common/holders.h"
#include "provider/dealing.h"

namespace tercet::protocols::spdz2k {

/// Checks that the residues of all roles, the dealer's too, sum to zero.
///
/// Residues wait until a coin gives coefficients for their sum, which no cheater knew when it made
/// its error. Each coin's sums stay apart, or a cheater could try again with each later coin to
/// cancel an error. The dealer deals shares of its own sums, so a mask needs no MAC, and the sums
/// that the holders show each other are uniform apart from their total.
class MacCheck {
 public:
  MacCheck(const Holders& holders, provider::Dealing& dealing)
      : holders_(holders), dealing_(dealing) {}

  /// `residue` is numbers or packed bits, and must not change afterwards.
  void expect_zero(RingTensor residue);
  /// Of a value that one holder has sent to all, or that all have opened.
  void expect_same_at_holders(const RingTensor& value);
  /// Of a shape on which the dealer's work depends.
  void expect_same_at_dealer(const Shape& shape);

  /// Takes a round if many residues wait. Call it where a round may end.
  void limit_memory();
  /// Throws unless all that was expected so far holds. Three rounds, or none if there is nothing.
  void verify();

  /// A failed check may show the keys, so nothing is checked or opened after it.
  [[noreturn]] void fail_by_cheating(std::string_view cause);
  void require_keys() const;

 private:
  /// Of two holders, an honest one has no other honest one to differ from.
  bool compares_values() const { return holders_.members().size() > 2; }
  RingTensor toss_coin();
  void combine_residues();
  /// One round. By holder: what it has sent.
  std::vector<std::vector<RingTensor>> exchange(const std::vector<RingTensor>& own) const;

  const Holders& holders_;
  provider::Dealing& dealing_;
  std::vector<RingTensor> residues_, sums_;
  std::int64_t waiting_bytes_ = 0;
  Shape shapes_;
  RingTensor seen_ = RingTensor::zeros(Ring::bits(64), {4});
  /// Counts what was expected, and how much of that has been verified.
  std::int64_t expected_ = 0, verified_ = 0;
  bool are_keys_retired_ = false;
};

}  // namespace tercet::protocols::spdz2k
