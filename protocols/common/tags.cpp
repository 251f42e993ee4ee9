#include "protocols/common/tags.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

// The hash is GHASH. A tag itself is never opened, since it depends on the values that failed.
// Under a modulus a test is two comparisons, and a tag is a count of failures.

namespace tercet::protocols {
namespace {

// So many digits of so many bits make the two tables of a verdict smallest together.
constexpr int hash_digits = 7, hash_digit_bits = 9;

/// XOR shares of a word for each of `opened`, whose bit d says whether its digit d equals that of
/// the dealer's `expected`. The dealer shares a table with a bit for each value of a digit.
RingTensor equal_digits(provider::Dealing& dealing, const RingTensor& opened,
                        const RingTensor& expected) {
  constexpr std::int64_t entries = 1 << hash_digit_bits;
  const auto entry = [](const RingTensor& words, std::int64_t i, int d) {
    const std::uint64_t digit =
        (words.words<std::uint64_t>()[i] >> (d * hash_digit_bits)) % entries;
    return (i * hash_digits + d) * entries + digit;
  };
  const auto zeros_like = [](const RingTensor& x, const Shape& shape) {
    return x.is_blank() ? RingTensor::blank(x.ring(), shape) : RingTensor::zeros(x.ring(), shape);
  };
  const RingTensor tables = zeros_like(expected, {expected.size() * hash_digits * entries / 64});
  for (std::int64_t i = 0; !expected.is_blank() && i < expected.size(); ++i) {
    for (int d = 0; d < hash_digits; ++d) {
      const std::uint64_t at = entry(expected, i, d);
      tables.words<std::uint64_t>()[at / 64] = std::uint64_t{1} << (at % 64);
    }
  }
  const RingTensor shares = dealing.deal(tables), equal = zeros_like(opened, opened.shape());
  for (std::int64_t i = 0; !opened.is_blank() && i < opened.size(); ++i) {
    for (int d = 0; d < hash_digits; ++d) {
      const std::uint64_t at = entry(opened, i, d);
      equal.words<std::uint64_t>()[i] |= ((shares.words<std::uint64_t>()[at / 64] >> (at % 64)) & 1)
                                         << d;
    }
  }
  return equal;
}

/// Shares in `ring` of whether each word has the bits of all digits set. The dealer shares a table
/// with an element for each value that these bits can have under their mask.
RingTensor all_digits(provider::Dealing& dealing, const Masked& words, const Ring& ring) {
  constexpr std::int64_t entries = 1 << hash_digits;
  const std::int64_t count = words.opened.size();
  const auto entry = [](std::int64_t i, std::uint64_t word) {
    return Tile{i * entries + static_cast<std::int64_t>(word % entries), 1};
  };
  RingTensor tables = words.mask.is_blank() ? RingTensor::blank(ring, {count * entries})
                                            : RingTensor::zeros(ring, {count * entries});
  for (std::int64_t i = 0; !tables.is_blank() && i < count; ++i)
    tables.write(entry(i, ~words.mask.words<std::uint64_t>()[i]), scalar(ring, 1));
  const RingTensor shares = dealing.deal(tables);
  RingTensor result = RingTensor::blank_unless(!words.opened.is_blank(), ring, {count});
  for (std::int64_t i = 0; !result.is_blank() && i < count; ++i)
    result.write({i, 1}, shares[entry(i, words.opened.words<std::uint64_t>()[i])]);
  return result;
}

}  // namespace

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
// the XOR of that mask and the dealer's own: first digit by digit, and then whether all are equal.
RingTensor Tags::verdicts(std::span<const Tag> tags, const Ring& ring) {
  const bool has_data = !team_.holders.links().is_sizes_only();
  const RingTensor own =
      RingTensor::blank_unless(has_data, Ring::packed_bits(), {std::ssize(tags)});
  for (std::size_t i = 0; i < tags.size(); ++i) {
    const Tag shortened = merge({}, tags[i]);
    if (has_data) own.words<std::uint64_t>()[i] = shortened.digest[0];
  }
  has_seed_ = false;  // so that every run is dealt the same

  const Masked hashes = open_masked(team_, {own})[0];
  const RingTensor equal = equal_digits(team_.dealing, hashes.opened, hashes.mask + own);
  return all_digits(team_.dealing, open_masked(team_, {equal})[0], ring);
}

}  // namespace tercet::protocols
