#include "protocols/common/masked.h"

#include <algorithm>

#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

namespace tercet::protocols {
namespace {

RingTensor side_by_side(const std::vector<RingTensor>& parts, std::size_t axis) {
  return parts.size() == 1 ? parts[0] : ring::concatenate(parts, axis);
}

}  // namespace

RingTensor from_runs(const RingTensor& plane, const Ring& ring, std::int64_t count,
                     std::int64_t runs) {
  const std::int64_t words = ring::plane_words(count);
  std::vector<RingTensor> parts(runs);
  for (std::int64_t i = 0; i < runs; ++i)
    parts[i] = from_plane(plane[{i * words, words}], ring, count);
  return side_by_side(parts, 0);
}

RingTensor Offsets::each(const RingTensor& opened,
                         const std::function<RingTensor(const RingTensor&)>& planes) const {
  if (!numbers_) return planes(opened);
  const RingTensor numbers = convert(*numbers_, opened.ring());
  std::vector<RingTensor> parts(count());
  for (std::int64_t i = 0; i < count(); ++i) parts[i] = planes(opened - numbers[{i, 1}]);
  return side_by_side(parts, 1);
}

std::vector<RingTensor> split(const RingTensor& x, std::int64_t size) {
  std::vector<RingTensor> tiles;
  for (const Tile tile : ring::tiles_of(x.size(), size)) tiles.push_back(x[tile]);
  return tiles;
}

RingTensor assemble(const Team& team, const Ring& ring, const Shape& shape,
                    const std::function<RingTensor(std::size_t, Tile)>& tile) {
  RingTensor result = RingTensor::blank_unless(team.holders.has_data(), ring, shape);
  const std::vector<Tile> ranges = ring::tiles_of(result.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) result.write(ranges[i], tile(i, ranges[i]));
  return result;
}

Masked publish_masked(const Team& team, const RingTensor& share) {
  const provider::Mask r = team.dealing.random(share.ring(), share.shape());
  // Each holder's part of r is uniform and used once, so its message hides its share.
  Masked masked{plus_over(share, r.share), r.clear};
  team.holders.publish(masked.opened);
  return masked;
}

MaskedTiles open_masked(const Team& team, std::vector<RingTensor> shares) {
  MaskedTiles masked;
  for (RingTensor& share : shares) masked.push_back(publish_masked(team, std::exchange(share, {})));
  team.holders.next_round();
  for (Masked& tile : masked) tile.opened = team.holders.collect(tile.opened);
  return masked;
}

MaskedTiles non_negative(const Team& team, const MaskedTiles& values, int width,
                         const Offsets& offsets) {
  return signs_from_borrows(team.comparator.less(team, values, width - 1, offsets), values, width,
                            offsets);
}

// The top bit of c - r is the XOR of their top bits and the borrow from below.
MaskedTiles signs_from_borrows(MaskedTiles borrows, const MaskedTiles& values, int width,
                               const Offsets& offsets) {
  MaskedTiles bits = std::move(borrows);
  const RingTensor ones = convert(scalar(Ring::bits(64), -1), Ring::packed_bits());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto top = [&](const RingTensor& x) { return to_plane(x, width - 1); };
    bits[i].opened = bits[i].opened + offsets.each(values[i].opened, top) + ones;
    bits[i].mask =
        bits[i].mask + side_by_side(std::vector(offsets.count(), top(values[i].mask)), 1);
  }
  return bits;
}

Selector::Selector(const Team& team, const Masked& bit, const Ring& ring, std::int64_t count,
                   std::int64_t runs)
    : team_(team),
      planes_(bit),
      count_(count),
      mask_(from_runs(bit.mask, ring, count, runs)),
      mask_share_(team.dealing.deal(mask_)) {}

RingTensor Selector::bit() const {
  return unmask(team_.holders.constant(scalar(mask_.ring(), 1)),
                mask_share_ + scalar(mask_.ring(), 0));
}

RingTensor Selector::mask_times(const Masked& x) const {
  return minus_over(x.opened * mask_share_, team_.dealing.deal(times_plane(planes_.mask, x.mask)));
}

RingTensor Selector::times(const RingTensor& share, const Masked& x) const {
  return unmask(share, mask_times(x));
}

RingTensor Selector::unmask(const RingTensor& share, RingTensor times_mask) const {
  const std::int64_t words = ring::plane_words(count_);
  for (const Tile run : ring::tiles_of(times_mask.size(), count_)) {
    reflect_where(times_mask[run], planes_.opened[{run.start / count_ * words, words}],
                  share.shape().empty() ? share : share[run]);
  }
  return times_mask;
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

std::int64_t step_tile_size(const RingTensor& thresholds) {
  return std::clamp<std::int64_t>(4 * ring::tile_size / thresholds.size() / 512 * 512, 1024,
                                  ring::tile_size);
}

RingTensor step_functions(const Team& team, const MaskedTiles& x, int width,
                          const RingTensor& thresholds, const RingTensor& rises) {
  const std::int64_t runs = thresholds.size(), rows = rises.shape()[0];
  const MaskedTiles reached = non_negative(team, x, width, Offsets(thresholds));
  std::int64_t total = 0;
  for (const Masked& tile : x) total += tile.opened.size();
  RingTensor result =
      RingTensor::blank_unless(team.holders.has_data(), rises.ring(), {rows, total});
  for (std::int64_t i = 0, done = 0; i < std::ssize(x); done += x[i++].opened.size()) {
    const std::int64_t count = x[i].opened.size();
    const RingTensor bits = Selector(team, reached[i], rises.ring(), count, runs).bit();
    const RingTensor sums = ring::Bilinear::matmul()(rises, bits.reshape({runs, count}));
    for (std::int64_t row = 0; row < rows; ++row)
      result.write({row * total + done, count}, sums[{row * count, count}]);
  }
  return result;
}

}  // namespace tercet::protocols
