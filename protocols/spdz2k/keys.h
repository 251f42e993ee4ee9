#pragma once

#include "protocols/common/holders.h"
#include "provider/dealing.h"

namespace tercet::protocols::spdz2k {

/// A cheat passes with a chance of (1 + `numbers` / 4) / 2^`numbers`, or of 1 / 2^`bits`.
struct KeyBits {
  int numbers = 48, bits = 40;
};

/// The MAC keys: a share of each at a holder, and the whole at the dealer.
class Keys {
 public:
  /// No traffic.
  Keys(const Holders& holders, provider::Dealing& dealing, KeyBits sizes);

  /// The ring in which the values of `ring` and their MACs are shared, and the way back.
  Ring extended(const Ring& ring) const { return Ring::bits(ring.width() + sizes_.numbers); }
  Ring of_values(const Ring& extended) const {
    return Ring::bits(extended.width() - sizes_.numbers);
  }

  /// The key α of numbers. It is the same in every ring, so that narrowing keeps a MAC valid.
  RingTensor of_numbers(const Ring& extended) const { return convert(alpha_, extended); }
  /// The constant 1 and then each bit of the key Δ, as words that repeat it: [planes, 1].
  const RingTensor& of_bits() const { return delta_; }
  std::int64_t planes() const { return 1 + sizes_.bits; }

 private:
  KeyBits sizes_;
  RingTensor alpha_, delta_;
};

/// The dealer's tensor there, and the holders' elsewhere.
inline const RingTensor& whichever(const RingTensor& x, const RingTensor& y) {
  return x.is_blank() ? y : x;
}

}  // namespace tercet::protocols::spdz2k
