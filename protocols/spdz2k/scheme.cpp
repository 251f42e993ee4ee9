#include "protocols/spdz2k/scheme.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace tercet::protocols::spdz2k {
namespace {

std::vector<RoleId> holders_of(const Setup& setup) {
  std::vector<RoleId> roles;
  for (RoleId role; role.index < setup.holders; ++role.index) roles.push_back(role);
  return roles;
}

}  // namespace

struct Scheme::Opening {
  Masked value;
  /// Until it is collected: what this holder has sent, and the dealer's mask in all its bits.
  MaskedTiles pending = {};
};

Scheme::Scheme(const Setup& setup, KeyBits sizes)
    : holders(setup.links, holders_of(setup), "holders"),
      dealing(setup.links, RoleId{setup.holders}, holders.members(), setup.stored),
      keys(holders, dealing, sizes) {}

Share Scheme::constant(const RingTensor& value) const {
  const Ring wide = keys.extended(value.ring());
  const RingTensor x =
      holders.has_data() ? convert(value, wide) : RingTensor::blank(wide, value.shape());
  return Share({holders.constant(x), x * keys.of_numbers(wide)});
}

Share Scheme::authenticate(const provider::Mask& value) {
  return Share({value.share, dealing.deal(value.clear * keys.of_numbers(value.clear.ring()))});
}

// Another holder's part of the random number hides the value from the first.
Share Scheme::deal(const RingTensor& value) {
  const Ring wide = keys.extended(value.ring());
  const provider::Mask random = dealing.random(wide, value.shape());
  const RingTensor rest = value - convert(random.clear, value.ring());
  const RingTensor given = dealing.give(holders.members()[0], rest);
  if (holders.is_first()) add_to(random.share, convert(given, wide));
  add_to(random.clear, convert(rest, wide));
  return authenticate(random);
}

Share Scheme::unmasked(const Masked& x) {
  const Share share = assemble(x.mask.ring(), x.mask.shape(), [&](std::size_t, Tile tile) {
    return constant(x.opened[tile]) - deal(x.mask[tile]);
  });
  return share.with({x.opened, x.mask});
}

Share Scheme::assemble(const Ring& ring, const Shape& shape,
                       const std::function<Share(std::size_t, Tile)>& tile) const {
  const auto part = [&] {
    return RingTensor::blank_unless(holders.has_data(), keys.extended(ring), shape);
  };
  std::vector parts{part(), part()};
  for (std::size_t index = 0; const Tile range : ring::tiles_of(parts[0].size())) {
    const Share made = tile(index++, range);
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i].write(range, made.parts().at(i));
  }
  return Share(std::move(parts));
}

// If another fiber has published a value, it is ahead of this one, and will have collected it.
std::vector<Masked> Scheme::open(std::span<const Share> values) {
  bool is_pending = false;
  for (const Share& x : values) {
    auto& opening = x.memo<std::optional<Opening>>();
    if (const auto& kept = x.kept_mask()) opening = {{kept->opened, kept->mask}};
    if (!opening) opening = publish(x, {});
    is_pending |= !opening->pending.empty();
  }
  if (is_pending) holders.next_round();
  std::vector<Masked> masked;
  for (const Share& x : values) {
    Opening& opening = x.memo<std::optional<Opening>>().value();
    collect(x, opening);
    masked.push_back(opening.value);
  }
  check.limit_memory();
  return masked;
}

std::vector<Masked> Scheme::open_anew(std::span<const Share> values, const Draw& draw) {
  std::vector<Opening> openings;
  for (const Share& x : values) openings.push_back(publish(x, draw));
  holders.next_round();
  std::vector<Masked> masked;
  for (Opening& opening : openings) {
    collect(values[masked.size()], opening);
    masked.push_back(opening.value);
  }
  check.verify();
  return masked;
}

// Each holder's part of the mask is uniform in all bits of the extended ring, and used once.
Scheme::Opening Scheme::publish(const Share& x, const Draw& draw) {
  check.require_keys();
  check.expect_same_at_dealer(x.shape());
  const Ring ring = ring_of(x);
  Opening opening{{RingTensor::blank_unless(holders.has_data(), ring, x.shape()),
                   RingTensor::blank_unless(has_masks(), ring, x.shape())}};
  for (const Tile tile : ring::tiles_of(x.size())) {
    const provider::Mask r =
        draw ? draw(x.ring(), tile.count) : dealing.random(x.ring(), {tile.count});
    opening.pending.push_back({plus_over(x.part()[tile], r.share), r.clear});
    holders.publish(opening.pending.back().opened);
  }
  return opening;
}

// With c = x + r, the holders' shares of α·x - α·c and the dealer's α·r sum to zero.
void Scheme::collect(const Share& x, Opening& opening) {
  const RingTensor key = keys.of_numbers(x.ring());
  Tile tile{0, 0};
  for (Masked& sent : std::exchange(opening.pending, {})) {
    const auto [own, r] = std::exchange(sent, {});
    tile = {tile.start + tile.count, own.size()};
    const RingTensor c = holders.collect(own);
    check.expect_same_at_holders(c);
    check.expect_zero(whichever(minus_over(x.parts().at(1)[tile], c * key), r * key));
    write_bits(opening.value.opened[tile], c, {});
    write_bits(opening.value.mask[tile], r, {});
  }
}

Share tile_of(const Share& x, Tile tile) {
  return x.linear([&](const RingTensor& part) { return part[tile]; });
}

MaskedTiles tiles_of(const Masked& x, std::int64_t size) {
  MaskedTiles tiles;
  for (const Tile tile : ring::tiles_of(x.mask.size(), size)) tiles.push_back(tile_of(x, tile));
  return tiles;
}

}  // namespace tercet::protocols::spdz2k
