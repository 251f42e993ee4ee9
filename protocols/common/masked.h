#pragma once

#include <functional>
#include <span>
#include <vector>

#include "protocols/common/committee.h"
#include "protocols/share.h"
#include "provider/dealing.h"

// Comparison and selection, built on masked values. Tensors pass through here as lists of flat
// tiles, and every step handles all its tiles before the next one waits for any.

namespace tercet::protocols {

/// The value `opened - mask`, where the committee knows `opened` and the dealer `mask`, and each
/// sees the other as blank. A masked bit is the same in packed bits: one plane.
struct Masked {
  RingTensor opened;
  RingTensor mask;
};
using MaskedTiles = std::vector<Masked>;

struct Team;

/// The one step in which the protocols with a dealer differ.
class Comparator {
 public:
  virtual ~Comparator() = default;

  /// The masked bits [opened < mask], of the low `bits` bits of each as unsigned numbers. The
  /// bits' mask is uniform and new.
  virtual MaskedTiles less(const Team& team, const MaskedTiles& values, int bits) = 0;
};

/// Holders, the dealer who serves them, and their way to compare.
struct Team {
  Committee& committee;
  provider::Dealing& dealing;
  Comparator& comparator;
};

/// The flat tiles of `x`.
std::vector<RingTensor> split(const RingTensor& x);
/// Builds a committee member's share from its tiles. `tile` gets the index and the range of each.
RingTensor assemble(const Team& team, const Ring& ring, const Shape& shape,
                    const std::function<RingTensor(std::size_t, Tile)>& tile);

/// Opens each share plus a fresh mask. One round.
MaskedTiles open_masked(const Team& team, std::vector<RingTensor> shares);

/// The masked bits [value >= 0], for values that fit `width` signed bits.
MaskedTiles non_negative(const Team& team, const MaskedTiles& values, int width);

/// A masked bit d = e ^ s, ready to multiply by: d·x = s·x + e·(x - 2·s·x). It costs the dealer
/// one element, and the holders no round.
class Selector {
 public:
  Selector(const Team& team, const Masked& bit, const Ring& ring, std::int64_t count);

  /// The dealer's s, as 0 or 1.
  const RingTensor& mask() const { return mask_; }
  /// A share of s.
  const RingTensor& mask_share() const { return mask_share_; }

  /// A share of d.
  RingTensor bit() const;
  /// A share of d·x, from a share of x and x masked. The dealer sends one more element.
  RingTensor times(const RingTensor& share, const Masked& x) const;
  /// A share of d·x, from shares of x and of s·x.
  RingTensor unmask(const RingTensor& share, const RingTensor& times_mask) const;

 private:
  const Team& team_;
  RingTensor opened_;
  RingTensor mask_;
  RingTensor mask_share_;
};

/// A share of the masked bits, as 0 and 1. No round.
RingTensor bits_as_integers(const Team& team, const Ring& ring, const MaskedTiles& bits,
                            const Shape& shape);

/// A share of the masked bits times x, from a share of x and x masked. No round.
RingTensor bits_times(const Team& team, const MaskedTiles& bits, const RingTensor& share,
                      std::span<const Masked> x);

}  // namespace tercet::protocols
