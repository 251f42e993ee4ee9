#include "protocols/common/truncation.h"

#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

Quotient with_share(const Team& team, Quotient y) {
  const auto& [p, h] = y.masked;
  const RingTensor h_share = team.dealing.deal(h);
  const RingTensor wraps = lift_to_top(y.u * team.dealing.deal(y.b), h.ring());
  y.share = team.holders.plus_public(wraps - h_share, p);
  return y;
}

}  // namespace

RingTensor lift_to_top(const RingTensor& x, const Ring& ring) {
  return convert(x, ring) << (ring.width() - x.ring().width());
}

Quotient unwrapped(const RingTensor& c, const RingTensor& h, int m) {
  const Ring top = Ring::bits(h.ring().width() - m);
  return {{c - power_of_two(h.ring(), m - 2), h},
          scalar(top, 1) - bits_of(c, top, {.first = m - 1}),
          bits_of(h, top, {.first = m - 1}),
          {}};
}

Quotient divide_masked(const Team& team, const Masked& x, int bits) {
  const Ring& ring = x.opened.ring();
  const RingTensor c = (x.opened + power_of_two(ring, ring.width() - 2)) >> bits;
  return with_share(team, unwrapped(c, x.mask >> bits, ring.width() - bits));
}

RingTensor extend_masked(const Team& team, const MaskedTiles& x, const Ring& wide,
                         const Shape& shape) {
  return assemble(team, wide, shape, [&](std::size_t i, Tile) {
    const Ring& ring = x[i].opened.ring();
    const RingTensor c = convert(x[i].opened + power_of_two(ring, ring.width() - 2), wide);
    return with_share(team, unwrapped(c, convert(x[i].mask, wide), ring.width())).share;
  });
}

RingTensor divide_exactly(const Team& team, const Ring& ring, const MaskedTiles& x,
                          const Shape& shape, int bits) {
  // `divide_masked` rounds up exactly when masking carried out of the dropped bits.
  const MaskedTiles carried = team.comparator.less(team, x, bits, {});
  return assemble(team, ring, shape, [&](std::size_t i, Tile tile) {
    const RingTensor rounded = divide_masked(team, x[i], bits).share;
    return rounded - Selector(team, carried[i], ring, tile.count).bit();
  });
}

RingTensor relu_of(const Team& team, const Ring& ring, const std::vector<Quotient>& y,
                   const Shape& shape, int width) {
  MaskedTiles masked;
  for (const Quotient& quotient : y) masked.push_back(quotient.masked);
  return kept_quotients(team, ring, y, shape, non_negative(team, masked, width));
}

RingTensor kept_quotients(const Team& team, const Ring& ring, const std::vector<Quotient>& y,
                          const Shape& shape, const MaskedTiles& keep) {
  return assemble(team, ring, shape, [&](std::size_t i, Tile tile) {
    const auto& [p, h] = y[i].masked;
    const Selector selector(team, keep[i], ring, tile.count);
    const RingTensor& s = selector.mask();
    const RingTensor s_h = team.dealing.deal(s * h);
    const RingTensor s_b = team.dealing.deal(convert(s, y[i].b.ring()) * y[i].b);
    const RingTensor s_y = p * selector.mask_share() - s_h + lift_to_top(y[i].u * s_b, ring);
    return selector.unmask(y[i].share, s_y);
  });
}

}  // namespace tercet::protocols
