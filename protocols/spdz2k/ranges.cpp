#include "protocols/spdz2k/ranges.h"

#include "protocols/spdz2k/arithmetic.h"
#include "protocols/spdz2k/comparison.h"

namespace tercet::protocols::spdz2k {
namespace {

/// No run makes so many tests that their failures could wrap to zero.
Ring ring_of_counts() { return Ring::bits(48); }

Share total_of(const Share& x) { return sum_middle(x.reshape({1, x.size(), 1})).reshape({}); }

}  // namespace

// As in `Tags::test_width`, the bits of c = x + 2^(m-2) + r from m up must be one of two numbers
// that the dealer knows, and bit m - 1 of c says which. The differences are summed with random
// coefficients that only the dealer knows, in a ring so much wider that they do not cancel.
Tag test_width(Scheme& scheme, const Share& x, int width) {
  const int m = width - 1;
  const Ring ring = scheme.ring_of(x), high = Ring::bits(ring.width() - m), bit = Ring::bits(1);
  const Ring sums = Ring::bits(high.width() + statistical_margin + 1);
  Share sum = scheme.constant(scalar(sums, 0));
  RingTensor expected = scheme.has_masks() ? scalar(sums, 0) : RingTensor::blank(sums, {});
  for (const auto& [opened, r] : tiles_of(scheme.open(x))) {
    const provider::Mask random = scheme.dealing.random(scheme.keys.extended(sums), r.shape());
    const Share coefficients = scheme.authenticate(random);
    const RingTensor clear = convert(random.clear, sums), r_high = bits_of(r, high, {.first = m});
    const RingTensor carry = convert(bits_of(r, bit, {.first = m - 1}), high);
    const RingTensor with_carry = clear * convert(r_high + carry, sums);
    const Share change = scheme.deal(with_carry - clear * convert(r_high, sums));
    expected = expected + sum_middle(with_carry.reshape({1, r.size(), 1})).reshape({});

    const RingTensor c = opened + power_of_two(ring, m - 2);
    const RingTensor cannot_carry = convert(bits_of(c, bit, {.first = m - 1}), sums);
    sum = sum +
          total_of(add_over(coefficients * bits_of(c, sums, {.first = m}), change * cannot_carry));
  }
  const Share passed = is_zero(scheme, sum - scheme.deal(expected), sums.width(), ring_of_counts());
  return test_bits(scheme, passed);
}

Tag test_bits(Scheme& scheme, const Share& bits) {
  const Ring counts = ring_of_counts();
  return {.failures = scheme.constant(scalar(counts, bits.size())) -
                      total_of(resize(scheme, bits, counts))};
}

Tag merge(const Tag& x, const Tag& y) {
  if (x.failures.parts().empty()) return y;
  return y.failures.parts().empty() ? x : Tag{.failures = x.failures + y.failures};
}

Share verdicts(Scheme& scheme, std::span<const Tag> tags, const Ring& ring) {
  const Tag none{.failures = scheme.constant(scalar(ring_of_counts(), 0))};
  std::vector<Share> counts;
  for (const Tag& tag : tags) counts.push_back(merge(none, tag).failures.reshape({1}));
  return is_zero(scheme, concatenate(counts, 0), ring_of_counts().width(), ring);
}

Share is_zero(Scheme& scheme, const Share& x, int bits, const Ring& ring) {
  const MaskedTiles zero = are_zero(scheme, tiles_of(scheme.open(x)), bits);
  return scheme.assemble(ring, x.shape(), [&](std::size_t i, Tile tile) {
    return as_integers(scheme, zero[i], ring, tile.count);
  });
}

}  // namespace tercet::protocols::spdz2k
