#include "protocols/common/tags.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

namespace tercet::protocols {

void Tags::Residue::add(const RingTensor& part) {
  if (hash_ && !part.is_blank()) hash_->add(part.buffer().span());
}

Tags::Residue Tags::start() {
  std::array<std::byte, crypto::Key::size> key{};
  if (!std::exchange(has_seed_, true)) {
    const Ring words = Ring::bits(128);
    const RingTensor seed = is_seed_dealt_
                                ? team_.dealing.announce(team_.dealing.random(words, {}).clear)
                                : team_.holders.common(words, {});
    if (!seed.is_blank()) {
      std::ranges::copy(seed.buffer().span(), key.begin());
      keys_.emplace(crypto::Key(key));
    }
  }
  Residue residue;
  if (!keys_) return residue;
  keys_->fill(key);
  residue.hash_.emplace(crypto::Key(key));
  return residue;
}

// With m = width - 1, let c be x + 2^(m-2) + r. In range the first two terms are below 2^(m-1), so
// c's bits from m up are r's, plus a carry if bit m - 1 is set in r and not in c.
Tag Tags::test_width(const MaskedTiles& x, int width) {
  const int m = width - 1;
  Residue residue = start();
  for (const auto& [opened, r] : x) {
    const Ring& ring = r.ring();
    const Ring high = Ring::bits(ring.width() - m);
    const auto planes = [&](const RingTensor& y) { return to_planes(y, high.width()); };
    const RingTensor r_high = convert(r >> m, high);
    const RingTensor without_carry = planes(r_high);
    const RingTensor carry = from_plane(to_plane(r, m - 1), high, r.size());
    const RingTensor change = team_.dealing.deal(without_carry + planes(r_high + carry));
    if (team_.dealing.is_dealer()) {
      residue.add(without_carry);
      continue;
    }
    const RingTensor c = opened + power_of_two(ring, m - 2);
    const RingTensor own = change + change * to_plane(c, m - 1);
    residue.add(team_.holders.is_first() ? own + planes(convert(c >> m, high)) : own);
  }
  return residue.finish();
}

// The lowest bits of additive shares are XOR shares of the secret's.
Tag Tags::test_bits(const RingTensor& share) {
  Residue residue = start();
  for (const RingTensor& tile : split(share))
    residue.add(to_plane(team_.holders.plus_public(tile, scalar(tile.ring(), -1)), 0));
  return residue.finish();
}

Tag Tags::merge(const Tag& x, const Tag& y) {
  Residue residue = start();
  if (residue.hash_) residue.hash_->add(std::as_bytes(std::span(y.digest)));
  return {crypto::exclusive_or(x.digest, residue.finish().digest)};
}

// Half of a new hash is enough. The holders open theirs under a mask, and compare the result with
// the XOR of that mask and the dealer's own.
RingTensor Tags::verdicts(std::span<const Tag> tags, const Ring& ring) {
  const Shape shape{std::ssize(tags)};
  const bool has_data = !team_.holders.links().is_sizes_only();
  const RingTensor own = RingTensor::blank_unless(has_data, Ring::packed_bits(), shape);
  for (std::size_t i = 0; i < tags.size(); ++i) {
    const Tag shortened = merge({}, tags[i]);
    if (has_data) own.words<std::uint64_t>()[i] = shortened.digest[0];
  }
  has_seed_ = false;  // so that every run is dealt the same

  const Masked masked = open_masked(team_, {own})[0];
  const auto as_numbers = [&](const RingTensor& words) {
    return words.is_blank() ? RingTensor::blank(Ring::bits(64), shape)
                            : RingTensor(Ring::bits(64), shape, words.buffer());
  };
  RingTensor offsets = RingTensor::zeros(Ring::bits(64), {2});
  offsets.write({1, 1}, scalar(offsets.ring(), 1));
  const Masked both = team_.comparator.less(
      team_, {{as_numbers(masked.opened), as_numbers(masked.mask + own)}}, 64, Offsets(offsets))[0];
  const auto differ = [](const RingTensor& runs) {  // c - 1 < r, and not c < r
    const std::int64_t words = runs.size() / 2;
    return (runs[{0, words}] + runs[{words, words}]).reshape({1, words});
  };
  return bits_as_integers(team_, ring, {{differ(both.opened), differ(both.mask)}}, shape);
}

}  // namespace tercet::protocols
