#include "protocols/common/truncation.h"

#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

/// 2^m·x, for x in the ring of k - m bits.
RingTensor lift_to_top(const RingTensor& x, const Ring& ring) {
  return convert(x, ring) << (ring.width() - x.ring().width());
}

/// `c` is y + 2^(m-2) + h modulo 2^m. The first two terms are at most 2^(m-1), so the sum wrapped
/// if and only if h's top bit is set and c's is not. `h_share` is a share of h + 2^m·t, and
/// `t_share` one of t.
Quotient unwrap(const Team& team, const RingTensor& c, const RingTensor& h,
                const RingTensor& h_share, const RingTensor& t_share) {
  const Ring& ring = h.ring();
  const Ring& top = t_share.ring();
  const int m = ring.width() - top.width();
  const RingTensor p = c - power_of_two(ring, m - 2);
  const RingTensor u = scalar(top, 1) - convert(c >> (m - 1), top);
  const RingTensor b = convert(h >> (m - 1), top);
  const RingTensor wraps = t_share + u * team.dealing.deal(b);
  return {{p, h}, u, b, team.holders.plus_public(lift_to_top(wraps, ring) - h_share, p)};
}

/// Two holders can shift their shares alone, which gives y modulo 2^m, and so open only m bits.
void divide_between_two(const Team& team, const RingTensor& share, int bits,
                        const std::function<void(Quotient)>& use) {
  const Ring& ring = share.ring();
  const Ring narrow = Ring::bits(ring.width() - bits);
  const Ring top = Ring::bits(bits);
  // The first holder rounds its share up and the second down. Fresh shares make that unbiased.
  const RingTensor round_up = power_of_two(ring, bits) - scalar(ring, 1);
  const RingTensor offset = round_up + power_of_two(ring, ring.width() - 2);

  std::vector<std::pair<provider::Mask, RingTensor>> waiting;
  for (const RingTensor& tile : split(share)) {
    const RingTensor y = team.holders.plus_public(team.holders.refresh(tile), offset) >> bits;
    provider::Mask h = team.dealing.random_lifted(narrow, ring, tile.shape());
    RingTensor message = convert(y + h.share, narrow);  // h's parts are uniform and used once
    team.holders.publish(message);
    waiting.emplace_back(std::move(h), std::move(message));
  }

  team.holders.next_round();
  for (auto& entry : waiting) {
    const auto [h, message] = std::exchange(entry, {});
    const RingTensor c = convert(team.holders.collect(message), ring);
    const RingTensor t = team.dealing.deal(convert(h.clear >> narrow.width(), top));
    use(unwrap(team, c, convert(convert(h.clear, narrow), ring), h.share, t));
  }
}

}  // namespace

Quotient divide_masked(const Team& team, const Masked& x, int bits) {
  const Ring& ring = x.opened.ring();
  const RingTensor c = (x.opened + power_of_two(ring, ring.width() - 2)) >> bits;
  const RingTensor h = x.mask >> bits;
  return unwrap(team, c, h, team.dealing.deal(h), scalar(Ring::bits(bits), 0));
}

void divide(const Team& team, const RingTensor& share, int bits,
            const std::function<void(Quotient)>& use) {
  if (team.holders.members().size() == 2) return divide_between_two(team, share, bits, use);
  for (Masked& tile : open_masked(team, split(share)))
    use(divide_masked(team, std::exchange(tile, {}), bits));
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
  const MaskedTiles keep = non_negative(team, masked, width);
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
