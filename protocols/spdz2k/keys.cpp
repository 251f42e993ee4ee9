#include "protocols/spdz2k/keys.h"

namespace tercet::protocols::spdz2k {

Keys::Keys(const Holders& holders, provider::Dealing& dealing, KeyBits sizes) : sizes_(sizes) {
  const Ring words = Ring::bits(64);
  const bool has_keys = !holders.links().is_sizes_only();
  alpha_ = has_keys ? scalar(words, 0) : RingTensor::blank(words, {});
  for (const RoleId& holder : holders.members()) {
    const provider::Mask own = dealing.random(Ring::bits(sizes.numbers), {}, {&holder, 1});
    if (const RingTensor& term = whichever(own.share, own.clear); !term.is_blank())
      alpha_ = alpha_ + convert(term, words);
  }

  const provider::Mask delta = dealing.random(Ring::bits(1), {planes(), 1});
  RingTensor bits = convert(whichever(delta.share, delta.clear), words);
  bits.write({0, 1}, scalar(words, holders.is_first() || dealing.is_dealer() ? 1 : 0));
  delta_ = convert(-bits, Ring::packed_bits());
}

}  // namespace tercet::protocols::spdz2k
