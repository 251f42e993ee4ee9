#include "protocols/common/masked.h"

#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

namespace tercet::protocols {

std::vector<RingTensor> split(const RingTensor& x) {
  std::vector<RingTensor> tiles;
  for (const Tile tile : ring::tiles_of(x.size())) tiles.push_back(x[tile]);
  return tiles;
}

RingTensor assemble(const Team& team, const Ring& ring, const Shape& shape,
                    const std::function<RingTensor(std::size_t, Tile)>& tile) {
  RingTensor result = RingTensor::blank_unless(team.committee.has_data(), ring, shape);
  const std::vector<Tile> ranges = ring::tiles_of(result.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) result.write(ranges[i], tile(i, ranges[i]));
  return result;
}

MaskedTiles open_masked(const Team& team, std::vector<RingTensor> shares) {
  MaskedTiles masked;
  for (RingTensor& share : shares) {
    const provider::Mask r = team.dealing.random(share.ring(), share.shape());
    // Each holder's part of r is uniform and used once, so its message hides its share.
    masked.push_back({std::exchange(share, {}) + r.share, r.clear});
    team.committee.publish(masked.back().opened);
  }
  for (Masked& tile : masked) tile.opened = team.committee.collect(tile.opened);
  return masked;
}

MaskedTiles non_negative(const Team& team, const MaskedTiles& values, int width) {
  // The top bit of c - r is the XOR of their top bits and the borrow from below.
  MaskedTiles bits = team.comparator.less(team, values, width - 1);
  const RingTensor ones = convert(scalar(Ring::bits(64), -1), Ring::packed_bits());
  for (std::size_t i = 0; i < values.size(); ++i) {
    bits[i].opened = bits[i].opened + to_plane(values[i].opened, width - 1) + ones;
    bits[i].mask = bits[i].mask + to_plane(values[i].mask, width - 1);
  }
  return bits;
}

Selector::Selector(const Team& team, const Masked& bit, const Ring& ring, std::int64_t count)
    : team_(team),
      opened_(from_plane(bit.opened, ring, count)),
      mask_(from_plane(bit.mask, ring, count)),
      mask_share_(team.dealing.deal(mask_)) {}

RingTensor Selector::bit() const {
  return unmask(team_.committee.constant(scalar(mask_.ring(), 1)), mask_share_);
}

RingTensor Selector::times(const RingTensor& share, const Masked& x) const {
  return unmask(share, x.opened * mask_share_ - team_.dealing.deal(mask_ * x.mask));
}

RingTensor Selector::unmask(const RingTensor& share, const RingTensor& times_mask) const {
  return times_mask + opened_ * (share - times_mask - times_mask);
}

RingTensor bits_as_integers(const Team& team, const Ring& ring, const MaskedTiles& bits,
                            const Shape& shape) {
  return assemble(team, ring, shape, [&](std::size_t i, Tile tile) {
    return Selector(team, bits[i], ring, tile.count).bit();
  });
}

RingTensor bits_times(const Team& team, const MaskedTiles& bits, const RingTensor& share,
                      std::span<const Masked> x) {
  return assemble(team, share.ring(), share.shape(), [&](std::size_t i, Tile tile) {
    return Selector(team, bits[i], share.ring(), tile.count).times(share[tile], x[i]);
  });
}

}  // namespace tercet::protocols
