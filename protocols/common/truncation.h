#pragma once

#include <vector>

#include "protocols/common/masked.h"
#include "tercet/settings.h"

namespace tercet::protocols {

/// One tile of y = x / 2^bits, rounded up or down without bias. With m at most k - bits,
///
///     y = p - h + 2^m·u·b,
///
/// where (p, h) is y masked modulo 2^m, b is the top bit of h, and u is known to the holders. The
/// last term undoes the wrap of the masking, which one bit of headroom in x makes visible.
struct Quotient {
  Masked masked;     ///< p and h
  RingTensor u;      ///< in the ring of k - m bits, like b
  RingTensor b;      ///< at the dealer
  RingTensor share;  ///< of y
};

/// 2^m·x, for x in the ring of k - m bits.
RingTensor lift_to_top(const RingTensor& x, const Ring& ring);

/// All but the share. `c` is y + 2^(m-2) + h modulo 2^m. The first two terms are at most 2^(m-1),
/// so the sum wrapped if and only if h's top bit is set and c's is not.
Quotient unwrapped(const RingTensor& c, const RingTensor& h, int m);

/// From x masked in the whole ring. No round; the dealer sends k + `bits` bits.
Quotient divide_masked(const Team& team, const Masked& x, int bits);

/// x in the larger ring `wide`, from x masked in its own. Needs -2^(k-2) <= x < 2^(k-2). No round.
RingTensor extend_masked(const Team& team, const MaskedTiles& x, const Ring& wide,
                         const Shape& shape);

/// The floor of x / 2^bits, from x masked in the whole ring. Costs a comparison of `bits` bits.
RingTensor divide_exactly(const Team& team, const Ring& ring, const MaskedTiles& x,
                          const Shape& shape, int bits);

/// y times the masked bits `keep`. No round.
RingTensor kept_quotients(const Team& team, const Ring& ring, const std::vector<Quotient>& y,
                          const Shape& shape, const MaskedTiles& keep);

/// max(y, 0), for y of `width` bits. It compares on the truncation's own opening, which saves a
/// round and a message.
RingTensor relu_of(const Team& team, const Ring& ring, const std::vector<Quotient>& y,
                   const Shape& shape, int width);

}  // namespace tercet::protocols
