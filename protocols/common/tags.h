#pragma once

#include <optional>
#include <span>

#include "crypto/linear_hash.h"
#include "crypto/stream.h"
#include "protocols/common/masked.h"

namespace tercet::protocols {

/// Tests whose outcome stays shared. A test gives each role a text, its residue, and the XOR of all
/// roles' residues is zero if it has passed. Each role hashes its own, linearly, into a `Tag`.
///
/// Every hash has a new key, so no failure can cancel another. The keys need not be secret from the
/// roles: it is enough that no residue depends on them.
class Tags {
 public:
  /// Two holders whose dealer has no residues draw the keys' seed alone. Otherwise it announces
  /// one.
  Tags(const Team& team, bool dealer_has_residues)
      : team_(team), is_seed_dealt_(dealer_has_residues) {}

  /// One role's residue of one test. A blank part stands for zeros.
  class Residue {
   public:
    void add(const RingTensor& part);
    Tag finish() { return {hash_ ? hash_->finish() : crypto::Digest()}; }

   private:
    friend class Tags;
    std::optional<crypto::LinearHash> hash_;
  };

  Residue start();

  /// `Protocol::test_width`, from x masked in the whole ring. No round. The dealer sends a bit for
  /// each that is above the width.
  Tag test_width(const MaskedTiles& x, int width);
  /// `Protocol::test_bits`, from an additive share.
  Tag test_bits(const RingTensor& share);
  Tag merge(const Tag& x, const Tag& y);

  /// The holders' shares of `Protocol::verdicts`. Two rounds.
  RingTensor verdicts(std::span<const Tag> tags, const Ring& ring);

 private:
  const Team& team_;
  bool is_seed_dealt_;
  bool has_seed_ = false;
  std::optional<crypto::Stream> keys_;
};

}  // namespace tercet::protocols
