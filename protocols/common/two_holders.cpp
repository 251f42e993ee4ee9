#include "protocols/common/two_holders.h"

#include <array>
#include <utility>

#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

namespace tercet::protocols {
namespace {

/// The OR of one bit of each holder's share, for a tile.
class Wraps {
 public:
  /// Sends the opposite of this holder's bit, under a mask that only it and the dealer know.
  Wraps(const Team& team, const RingTensor& share, int bit) : count_(share.size()) {
    const RingTensor ones = convert(scalar(Ring::bits(64), -1), Ring::packed_bits());
    is_low_ = to_plane(share, bit) + ones;
    std::array<provider::Mask, 2> masks;
    for (std::size_t i = 0; i < masks.size(); ++i) {
      masks.at(i) = team.dealing.random(Ring::packed_bits(), is_low_.shape(),
                                        std::span(team.holders.members()).subspan(i, 1));
    }
    both_masks_ = masks[0].clear * masks[1].clear;
    message_ = is_low_ + masks.at(team.holders.is_first() ? 0 : 1).share;
    team.holders.publish(message_);
  }

  /// A share of it, in the next round. With the messages e = a ^ s and d = b ^ t,
  ///
  ///     a·b = a·d + e·b - e·d + (1 - 2·(e ^ d))·s·t.
  RingTensor finish(const Team& team, const Ring& ring) const {
    const auto numbers = [&](const RingTensor& plane) { return from_plane(plane, ring, count_); };
    const RingTensor dealt = team.dealing.deal(numbers(both_masks_));
    const RingTensor differ = team.holders.collect(message_), theirs = differ + message_;
    const RingTensor own = numbers(differ) * (dealt + dealt) - dealt - numbers(theirs * is_low_);
    return team.holders.is_first() ? own + numbers(theirs * message_) + scalar(ring, 1) : own;
  }

 private:
  std::int64_t count_;
  RingTensor is_low_, both_masks_, message_;
};

/// A fresh share of x + 2^(k-2) - 1. Shifted, such shares sum to `shift_offset` more than x /
/// 2^bits rounded without bias, apart from their wrap.
RingTensor share_to_shift(const Team& team, const RingTensor& share) {
  const Ring& ring = share.ring();
  return team.holders.plus_public(team.holders.refresh(share),
                                  power_of_two(ring, ring.width() - 2) - scalar(ring, 1));
}

RingTensor shift_offset(const Ring& ring, int bits) {
  return power_of_two(ring, ring.width() - 2 - bits) - scalar(ring, 1);
}

/// Writes a tile of x / 2^bits modulo 2^(k - bits) into `target`, and starts on what it lacks.
Wraps start_division(const Team& team, const RingTensor& share, int bits, RingTensor& target,
                     Tile tile) {
  const RingTensor fresh = share_to_shift(team, share[tile]);
  target.write(tile, team.holders.plus_public(fresh >> bits, -shift_offset(share.ring(), bits)));
  return {team, fresh, share.ring().width() - 1};
}

/// Takes the wraps of shares of `bits` bits fewer off `target`.
void subtract_wraps(const Team& team, const RingTensor& target, const Wraps& wraps, int bits) {
  subtract_from(target, lift_to_top(wraps.finish(team, Ring::bits(bits)), target.ring()));
}

}  // namespace

RingTensor shift_alone(const Team& team, const RingTensor& share, int bits, const Ring& narrow) {
  const RingTensor offset = convert(-shift_offset(share.ring(), bits), narrow);
  return assemble(team, narrow, share.shape(), [&](std::size_t, Tile tile) {
    return team.holders.plus_public(convert(share_to_shift(team, share[tile]) >> bits, narrow),
                                    offset);
  });
}

RingTensor divide_between_two(const Team& team, const RingTensor& share, int bits) {
  RingTensor y = RingTensor::blank_unless(team.holders.has_data(), share.ring(), share.shape());
  const std::vector<Tile> tiles = ring::tiles_of(y.size());
  std::vector<Wraps> wraps;
  wraps.reserve(tiles.size());
  for (const Tile tile : tiles) wraps.push_back(start_division(team, share, bits, y, tile));
  team.holders.next_round();
  for (std::size_t i = 0; i < tiles.size(); ++i) subtract_wraps(team, y[tiles[i]], wraps[i], bits);
  return y;
}

std::vector<Quotient> divide_and_open(const Team& team, const RingTensor& share, int bits,
                                      int opened) {
  const Ring& ring = share.ring();
  const Ring narrow = Ring::bits(opened);
  RingTensor y =
      bits == 0 ? share : RingTensor::blank_unless(team.holders.has_data(), ring, share.shape());
  const std::vector<Tile> tiles = ring::tiles_of(y.size());
  std::vector<Wraps> wraps;
  MaskedTiles masked;
  for (const Tile tile : tiles) {
    if (bits > 0) wraps.push_back(start_division(team, share, bits, y, tile));
    const provider::Mask h = team.dealing.random(narrow, {tile.count});
    masked.push_back({convert(y[tile], narrow) + h.share, h.clear});  // h is uniform and used once
    team.holders.publish(masked.back().opened);
  }
  team.holders.next_round();
  std::vector<Quotient> quotients;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    if (bits > 0) subtract_wraps(team, y[tiles[i]], wraps[i], bits);
    const auto [own, h] = std::exchange(masked[i], {});
    const RingTensor c = team.holders.collect(own) + power_of_two(narrow, opened - 2);
    quotients.push_back(unwrapped(convert(c, ring), convert(h, ring), opened));
    quotients.back().share = y[tiles[i]];
  }
  return quotients;
}

RingTensor extend_between_two(const Team& team, const RingTensor& share, const Ring& wide) {
  const int k = share.ring().width();
  RingTensor y = RingTensor::blank_unless(team.holders.has_data(), wide, share.shape());
  const std::vector<Tile> tiles = ring::tiles_of(y.size());
  std::vector<Wraps> wraps;
  for (const Tile tile : tiles) {
    const RingTensor lifted =
        team.holders.plus_public(share[tile], power_of_two(share.ring(), k - 2));
    y.write(tile, team.holders.plus_public(convert(lifted, wide), -power_of_two(wide, k - 2)));
    wraps.emplace_back(team, lifted, k - 1);
  }
  team.holders.next_round();
  for (std::size_t i = 0; i < tiles.size(); ++i)
    subtract_wraps(team, y[tiles[i]], wraps[i], wide.width() - k);
  return y;
}

// With m = width - 1, x + 2^(m-2) is the sum of the shares' low m bits, less their wrap, exactly if
// the high bits and that wrap sum to zero. It is then from -2^(m-1) to 2^m - 2.
Tag test_between_two(const Team& team, Tags& tags, const RingTensor& share, int width) {
  const int m = width - 1;
  const Ring high = Ring::bits(share.ring().width() - m);
  std::vector<std::pair<RingTensor, Wraps>> waiting;
  for (const RingTensor& tile : split(share)) {
    const RingTensor lifted = team.holders.plus_public(tile, power_of_two(tile.ring(), m - 2));
    waiting.emplace_back(convert(lifted >> m, high), Wraps(team, lifted, m - 1));
  }
  team.holders.next_round();
  Tags::Residue residue = tags.start();
  for (const auto& [high_bits, wraps] : waiting) {
    const RingTensor sum = high_bits + wraps.finish(team, high);
    residue.add(team.holders.is_first() ? sum : -sum);
  }
  return residue.finish();
}

}  // namespace tercet::protocols
