#pragma once

#include <functional>
#include <span>
#include <vector>

#include "protocols/common/masked.h"
#include "protocols/spdz2k/keys.h"
#include "protocols/spdz2k/mac_check.h"

// SPDZ2k's authenticated numbers (Cramer, Damgård, Escudero, Scholl and Xing, 2018). A `Share` has
// two parts in an extended ring, of x and of α·x, and only the low k bits of x have a meaning. Any
// other tensor here, such as a `Masked` one, is in the ring of those k bits.

namespace tercet::protocols::spdz2k {

/// One role's state, which is the same in every ring.
class Scheme {
 public:
  Scheme(const Setup& setup, KeyBits sizes);
  Scheme(const Scheme&) = delete;
  Scheme& operator=(const Scheme&) = delete;

  Holders holders;
  provider::Dealing dealing;
  const Keys keys;
  MacCheck check{holders, dealing};

  Ring ring_of(const Share& x) const { return keys.of_values(x.ring()); }
  /// True at the dealer, unless it only counts sizes.
  bool has_masks() const { return dealing.is_dealer() && !holders.links().is_sizes_only(); }

  /// Of a value that all holders have.
  Share constant(const RingTensor& value) const;
  /// Of a random value in an extended ring. The dealer sends its MAC.
  Share authenticate(const provider::Mask& value);
  /// Of the dealer's flat `value`. It sends k bits and the MAC.
  Share deal(const RingTensor& value);
  /// Deals the mask, which the share keeps.
  Share unmasked(const Masked& x);

  /// Builds a share from its flat tiles. `tile` gets the index and the range of each.
  Share assemble(const Ring& ring, const Shape& shape,
                 const std::function<Share(std::size_t, Tile)>& tile) const;

  /// Each version of a share is opened once, under a mask that no holder ever learns. One round.
  std::vector<Masked> open(std::span<const Share> values);
  Masked open(const Share& x) { return open({&x, 1})[0]; }

  /// Gives the next so many elements of a mask in an extended ring.
  using Draw = std::function<provider::Mask(const Ring&, std::int64_t)>;
  /// Under new masks, and with a check of the opening. They are the dealer's unless `draw` is
  /// given.
  std::vector<Masked> open_anew(std::span<const Share> values, const Draw& draw = {});

 private:
  struct Opening;
  Opening publish(const Share& x, const Draw& draw);
  void collect(const Share& x, Opening& opening);
};

/// A flat view.
Share tile_of(const Share& x, Tile tile);
inline Masked tile_of(const Masked& x, Tile tile) { return {x.opened[tile], x.mask[tile]}; }
MaskedTiles tiles_of(const Masked& x, std::int64_t size = ring::tile_size);

}  // namespace tercet::protocols::spdz2k
