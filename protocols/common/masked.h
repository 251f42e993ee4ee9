#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "protocols/common/holders.h"
#include "protocols/share.h"
#include "provider/dealing.h"

// Comparison and selection, built on masked values. Tensors pass through here as lists of flat
// tiles, and every step handles all its tiles before the next one waits for any.

namespace tercet::protocols {

/// The value `opened - mask`, where the holders know `opened` and the dealer `mask`, and each
/// sees the other as blank. A masked bit is the same in packed bits: one plane.
struct Masked {
  RingTensor opened;
  RingTensor mask;
};
using MaskedTiles = std::vector<Masked>;

/// Public numbers to take off each masked value in turn, so that one mask and what is dealt for it
/// serve several comparisons. Their bits lie in one plane, a run of whole words for each.
class Offsets {
 public:
  /// Zero alone.
  Offsets() = default;
  explicit Offsets(RingTensor numbers) : numbers_(std::move(numbers)) {}

  std::int64_t count() const { return numbers_ ? numbers_->size() : 1; }

  /// What `planes` makes of `opened` less each offset, side by side.
  RingTensor each(const RingTensor& opened,
                  const std::function<RingTensor(const RingTensor&)>& planes) const;

 private:
  std::optional<RingTensor> numbers_;
};

/// The bits of a plane that has `runs` of `count` bits each, as 0 and 1.
RingTensor from_runs(const RingTensor& plane, const Ring& ring, std::int64_t count,
                     std::int64_t runs);

struct Team;

/// The one step in which the protocols with a dealer differ.
class Comparator {
 public:
  virtual ~Comparator() = default;

  /// The masked bits [opened - offset < mask], of the low `bits` bits of each side as unsigned
  /// numbers. The bits' mask is uniform and new.
  virtual MaskedTiles less(const Team& team, const MaskedTiles& values, int bits,
                           const Offsets& offsets) = 0;

  /// The same up to the sends of its last round, if that is an opening: each `opened` is still to
  /// be collected. Otherwise it does nothing.
  virtual std::optional<MaskedTiles> publish_less(const Team& /*team*/,
                                                  const MaskedTiles& /*values*/, int /*bits*/,
                                                  const Offsets& /*offsets*/) {
    return std::nullopt;
  }
};

/// Holders, the dealer who serves them, and their way to compare.
struct Team {
  Holders& holders;
  provider::Dealing& dealing;
  Comparator& comparator;
};

/// The flat tiles of `x`.
std::vector<RingTensor> split(const RingTensor& x, std::int64_t size = ring::tile_size);
/// Builds a holder's share from its tiles. `tile` gets the index and the range of each.
RingTensor assemble(const Team& team, const Ring& ring, const Shape& shape,
                    const std::function<RingTensor(std::size_t, Tile)>& tile);

/// Sends a share plus a fresh mask. Its `opened` is still to be collected, in the next round.
Masked publish_masked(const Team& team, const RingTensor& share);

/// Opens each share plus a fresh mask. One round.
MaskedTiles open_masked(const Team& team, std::vector<RingTensor> shares);

/// The masked bits [value - offset >= 0], for differences that fit `width` signed bits.
MaskedTiles non_negative(const Team& team, const MaskedTiles& values, int width,
                         const Offsets& offsets = {});

/// The same from the bits that `Comparator::less` gave for `width` - 1 bits.
MaskedTiles signs_from_borrows(MaskedTiles borrows, const MaskedTiles& values, int width,
                               const Offsets& offsets = {});

/// A masked bit d = e ^ s, ready to multiply by: d·x = s·x + e·(x - 2·s·x). It costs the dealer
/// one element, and the holders no round.
class Selector {
 public:
  /// With several `runs` of `count` bits, the tensors hold one run after the other.
  Selector(const Team& team, const Masked& bit, const Ring& ring, std::int64_t count,
           std::int64_t runs = 1);

  /// The dealer's s, as 0 or 1.
  const RingTensor& mask() const { return mask_; }
  /// A share of s.
  const RingTensor& mask_share() const { return mask_share_; }

  /// A share of d.
  RingTensor bit() const;
  /// A share of s·x, from x masked. The dealer sends one more element.
  RingTensor mask_times(const Masked& x) const;
  /// A share of d·x, from a share of x and x masked, at that cost.
  RingTensor times(const RingTensor& share, const Masked& x) const;
  /// A share of d·x, from shares of x and of s·x. It overwrites the latter.
  RingTensor unmask(const RingTensor& share, RingTensor times_mask) const;

 private:
  const Team& team_;
  Masked planes_;
  std::int64_t count_;
  RingTensor mask_;
  RingTensor mask_share_;
};

/// A share of the masked bits, as 0 and 1. No round.
RingTensor bits_as_integers(const Team& team, const Ring& ring, const MaskedTiles& bits,
                            const Shape& shape);

/// A share of the masked bits times x, from a share of x and x masked. No round.
RingTensor bits_times(const Team& team, const MaskedTiles& bits, const RingTensor& share,
                      std::span<const Masked> x);

/// The size of the tiles that `step_functions` works on best.
std::int64_t step_tile_size(const RingTensor& thresholds);

/// A share of `Protocol::steps`, from x masked. Only packed bits are kept between its rounds.
RingTensor step_functions(const Team& team, const MaskedTiles& x, int width,
                          const RingTensor& thresholds, const RingTensor& rises);

}  // namespace tercet::protocols
