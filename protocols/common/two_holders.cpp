#include "protocols/common/two_holders.h"

#include <algorithm>
#include <array>
#include <utility>

#include "protocols/common/stages.h"
#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

namespace tercet::protocols {
namespace {

using ring::BitField;

/// The OR of one bit of each holder's share, for a tile.
class Wraps {
 public:
  Wraps() = default;
  /// Sends the opposite of this holder's `bits`, under a mask that only it and the dealer know.
  Wraps(const Team& team, const RingTensor& bits, std::int64_t count)
      : count_(count), is_low_(opposite(bits)) {
    std::array<provider::Mask, 2> masks;
    for (std::size_t i = 0; i < masks.size(); ++i) {
      masks.at(i) = team.dealing.random(Ring::packed_bits(), is_low_.shape(),
                                        std::span(team.holders.members()).subspan(i, 1));
    }
    both_masks_ = masks[0].clear * masks[1].clear;
    message_ = is_low_ + masks.at(team.holders.is_first() ? 0 : 1).share;
    team.holders.publish(message_);
  }

  /// In the next round.
  void receive(const Team& team, const Ring& ring) {
    dealt_ = team.dealing.deal(from_plane(both_masks_, ring, count_));
    differ_ = team.holders.collect(message_);
  }

  /// A share of it in that ring, once. With the messages e = a ^ s and d = b ^ t,
  ///
  ///     a·b = a·d + e·b - e·d + (1 - 2·(e ^ d))·s·t.
  RingTensor finish(const Team& team) {
    RingTensor own = std::exchange(dealt_, {});
    if (own.is_blank()) return own;
    const RingTensor theirs = differ_ + message_, one = scalar(own.ring(), 1);
    reflect_where(own, opposite(differ_), scalar(own.ring(), 0));
    if (team.holders.is_first()) {
      add_where(own, opposite(theirs * is_low_), one);
      add_where(own, theirs * message_, one);
    } else {
      add_where(own, theirs * is_low_, -one);
    }
    return own;
  }

  /// Takes it off the top bits of `target`.
  void subtract_from_top(const Team& team, const RingTensor& target) {
    subtract_from(target, lift_to_top(finish(team), target.ring()));
  }

 private:
  static RingTensor opposite(const RingTensor& plane) {
    static const RingTensor ones = convert(scalar(Ring::bits(64), -1), Ring::packed_bits());
    return plane + ones;
  }

  std::int64_t count_ = 0;
  RingTensor is_low_, both_masks_, message_, dealt_, differ_;
};

/// What the first holder alone adds.
std::optional<RingTensor> of_first(const Team& team, const RingTensor& number) {
  return team.holders.is_first() ? std::optional(number) : std::nullopt;
}

/// Shares of x + 2^(k-2) - 1, shifted, sum to 2^(k-2-bits) - 1 more than x / 2^bits rounded without
/// bias, apart from their wrap.
BitField shifting(const Team& team, const Ring& ring, int bits, const Ring& target) {
  const auto below = [&](int exponent) { return power_of_two(ring, exponent) - scalar(ring, 1); };
  return {of_first(team, below(ring.width() - 2)), bits,
          of_first(team, -convert(below(ring.width() - 2 - bits), target))};
}

/// Shares of x + 2^(k-2) - 1, less that number in the ring `wide`.
BitField extending(const Team& team, const Ring& ring, const Ring& wide) {
  const RingTensor offset = power_of_two(ring, ring.width() - 2) - scalar(ring, 1);
  return {of_first(team, offset), 0, of_first(team, -convert(offset, wide))};
}

/// Writes that field of a tile's `share` into `target`, and gives the bits that tell its wraps.
RingTensor write_field(const RingTensor& target, const RingTensor& share, const BitField& field) {
  const RingTensor lifted = field.before ? share + *field.before : share;
  write_bits(target, lifted, {.first = field.first, .after = field.after});
  return to_plane(lifted, share.ring().width() - 1);
}

/// A tensor whose tiles are fields of other shares, and so lack those shares' wraps in their top
/// bits until the next round.
class Unwrapping {
 public:
  Unwrapping(const Team& team, const Ring& ring, const Shape& shape, BitField field, int top_bits)
      : team_(team),
        result_(RingTensor::blank_unless(team.holders.has_data(), ring, shape)),
        tiles_(ring::tiles_of(result_.size())),
        field_(std::move(field)),
        top_bits_(top_bits),
        sources_(tiles_.size()),
        wraps_(tiles_.size()) {}

  const RingTensor& result() const { return result_; }

  /// `share_of` is called for each tile in turn, and may draw and deal.
  void send(const std::function<RingTensor(std::size_t, Tile)>& share_of) {
    const auto take = [&](std::size_t i) { sources_[i] = share_of(i, tiles_[i]); };
    const auto write = [&](std::size_t i) {
      sources_[i] = write_field(result_[tiles_[i]], sources_[i], field_);
    };
    const auto publish = [&](std::size_t i) {
      wraps_[i] = {team_, std::exchange(sources_[i], {}), tiles_[i].count};
    };
    in_stages(tiles_.size(), take, OnAllCores{team_.holders.has_data(), write}, publish);
  }

  /// In the next round. `then` gets each finished tile, on any core.
  void receive(const std::function<void(std::size_t, Tile)>& then = {}) {
    const auto take = [&](std::size_t i) { wraps_[i].receive(team_, Ring::bits(top_bits_)); };
    const auto subtract = [&](std::size_t i) {
      wraps_[i].subtract_from_top(team_, result_[tiles_[i]]);
      if (then) then(i, tiles_[i]);
    };
    in_stages(tiles_.size(), take, OnAllCores{team_.holders.has_data(), subtract});
  }

 private:
  const Team& team_;
  RingTensor result_;
  std::vector<Tile> tiles_;
  BitField field_;
  int top_bits_;
  std::vector<RingTensor> sources_;
  std::vector<Wraps> wraps_;
};

/// Its sends. The shares are refreshed, so that their low bits are uniform.
Unwrapping start_division(const Team& team, const RingTensor& share, int bits) {
  const Ring& ring = share.ring();
  Unwrapping division(team, ring, share.shape(), shifting(team, ring, bits, ring), bits);
  division.send([&](std::size_t, Tile tile) { return team.holders.refresh(share[tile]); });
  return division;
}

/// x / 2^bits, and that masked in the ring `narrow`, which its wraps do not reach. One round.
std::pair<RingTensor, MaskedTiles> divide_and_open(const Team& team, const RingTensor& share,
                                                   int bits, const Ring& narrow) {
  std::optional<Unwrapping> division;
  if (bits > 0) division.emplace(start_division(team, share, bits));
  const RingTensor y = division ? division->result() : share;
  MaskedTiles masked;
  for (const RingTensor& tile : split(y))
    masked.push_back(publish_masked(team, convert(tile, narrow)));
  team.holders.next_round();
  if (division) division->receive();
  for (Masked& tile : masked) tile.opened = team.holders.collect(tile.opened);
  return {y, std::move(masked)};
}

}  // namespace

RingTensor shift_alone(const Team& team, const RingTensor& share, int bits, const Ring& narrow) {
  const BitField field = shifting(team, share.ring(), bits, narrow);
  RingTensor y = RingTensor::blank_unless(team.holders.has_data(), narrow, share.shape());
  for (const Tile tile : ring::tiles_of(y.size()))
    write_bits(y[tile], team.holders.refresh(share[tile]), field);
  return y;
}

RingTensor divide_between_two(const Team& team, const RingTensor& share, int bits) {
  Unwrapping division = start_division(team, share, bits);
  team.holders.next_round();
  division.receive();
  return division.result();
}

// The sign is e ^ s, where the holders will open e and the dealer knows s. They multiply y by s in
// the narrow ring, and extend that while e is under way. The result is s·y, or y less that.
Rectified relu_between_two(const Team& team, const RingTensor& share, int bits, int width) {
  const Ring& ring = share.ring();
  const int opened = std::min(width + 1, ring.width() - bits);
  const Ring narrow = Ring::bits(opened);
  RingTensor y;
  MaskedTiles masked;
  std::tie(y, masked) = divide_and_open(team, share, bits, narrow);
  std::optional<MaskedTiles> borrows = team.comparator.publish_less(team, masked, width - 1, {});
  if (!borrows) {
    const MaskedTiles signs = non_negative(team, masked, width);
    std::vector<Quotient> quotients;
    for (std::size_t i = 0; const RingTensor& tile : split(y)) {
      const auto [c, h] = std::exchange(masked[i++], {});
      quotients.push_back(unwrapped(bits_of(c, ring, {.before = power_of_two(narrow, opened - 2)}),
                                    convert(h, ring), opened));
      quotients.back().share = tile;
    }
    return {Share(y),
            {share.shape(), signs},
            Share(kept_quotients(team, ring, quotients, share.shape(), signs))};
  }

  MaskedTiles signs = signs_from_borrows(std::move(*borrows), masked, width);
  Unwrapping product(team, ring, share.shape(), extending(team, narrow, ring),
                     ring.width() - opened);
  product.send([&](std::size_t i, Tile tile) {
    return Selector(team, signs[i], narrow, tile.count).mask_times(std::exchange(masked[i], {}));
  });
  team.holders.next_round();
  for (Masked& tile : signs) tile.opened = team.holders.collect(tile.opened);
  product.receive([&](std::size_t i, Tile tile) {
    reflect_where(product.result()[tile], signs[i].opened, y[tile]);
  });
  return {Share(y), {share.shape(), std::move(signs)}, Share(product.result())};
}

RingTensor extend_between_two(const Team& team, const RingTensor& share, const Ring& wide) {
  Unwrapping extension(team, wide, share.shape(), extending(team, share.ring(), wide),
                       wide.width() - share.ring().width());
  extension.send([&](std::size_t, Tile tile) { return share[tile]; });
  team.holders.next_round();
  extension.receive();
  return extension.result();
}

// With m = width - 1, x + 2^(m-2) is the sum of the shares' low m bits, less their wrap, exactly if
// the high bits and that wrap sum to zero. It is then from -2^(m-1) to 2^m - 2.
Tag test_between_two(const Team& team, Tags& tags, const RingTensor& share, int width) {
  const int m = width - 1;
  const Ring high = Ring::bits(share.ring().width() - m);
  const std::optional<RingTensor> offset = of_first(team, power_of_two(share.ring(), m - 2));
  const bool has_data = team.holders.has_data();
  const std::vector<RingTensor> tiles = split(share);
  std::vector<RingTensor> parts(tiles.size());
  std::vector<Wraps> wraps(tiles.size());
  const auto find_bits = [&](std::size_t i) {
    parts[i] = to_plane(bits_of(tiles[i], Ring::bits(1), {offset, m - 1}), 0);
  };
  in_stages(tiles.size(), OnAllCores{has_data, find_bits}, [&](std::size_t i) {
    wraps[i] = {team, parts[i], tiles[i].size()};
  });
  team.holders.next_round();

  Tags::Residue residue = tags.start();
  const auto receive = [&](std::size_t i) { wraps[i].receive(team, high); };
  const auto sum = [&](std::size_t i) {
    parts[i] = plus_over(bits_of(tiles[i], high, {offset, m}), wraps[i].finish(team));
    if (!team.holders.is_first()) parts[i] = minus_over(scalar(high, 0), parts[i]);
  };
  in_stages(tiles.size(), receive, OnAllCores{has_data, sum},
            [&](std::size_t i) { residue.add(std::exchange(parts[i], {})); });
  return residue.finish();
}

}  // namespace tercet::protocols
