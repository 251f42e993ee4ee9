#include "protocols/spdz2k/arithmetic.h"

#include <algorithm>

#include "protocols/common/truncation.h"
#include "protocols/spdz2k/comparison.h"
#include "ring/bit_planes.h"

namespace tercet::protocols::spdz2k {
namespace {

/// With masks a and b, x·y = (x + a)·y + x·(y + b) - (x + a)·(y + b) + a·b. The third term goes
/// into the smaller operand.
Share product_of(Scheme& scheme, const ring::Bilinear& operation, Share x, const Masked& masked_x,
                 Share y, const Masked& masked_y) {
  if (x.size() <= y.size()) {
    x = x - scheme.constant(masked_x.opened);
  } else {
    y = y - scheme.constant(masked_y.opened);
  }
  const RingTensor left = convert(masked_x.opened, x.ring());
  const RingTensor right = convert(masked_y.opened, x.ring());
  const Share z = y.linear([&](const RingTensor& part) { return operation(left, part); });
  for (std::size_t i = 0; i < 2; ++i) operation.add_to(z.parts().at(i), x.parts().at(i), right);
  const RingTensor masks = operation(masked_x.mask, masked_y.mask);
  for (const Tile tile : ring::tiles_of(z.size()))
    add_over(tile_of(z, tile), scheme.deal(masks[tile]));
  return z;
}

Share share_of(Scheme& scheme, const Quotient& y) {
  const auto& [p, h] = y.masked;
  const Share wraps = at_top_of(scheme, scheme.deal(y.b) * y.u, h.ring());
  return add_over(wraps, scheme.constant(p) - scheme.deal(h));
}

}  // namespace

std::vector<Share> multiply(Scheme& scheme, std::span<const Product> products) {
  std::vector<Share> operands, results;
  for (const Product& product : products) operands.insert(operands.end(), {product.x, product.y});
  const std::vector<Masked> masked = scheme.open(operands);
  for (const Product& product : products) {
    const Share &x = product.x, &y = product.y;
    const Masked &left = masked[2 * results.size()], &right = masked[2 * results.size() + 1];
    scheme.check.expect_same_at_dealer(x.shape());
    scheme.check.expect_same_at_dealer(y.shape());
    if (!product.operation.is_elementwise() || x.shape() != y.shape()) {
      results.push_back(product_of(scheme, product.operation, x, left, y, right));
      continue;
    }
    results.push_back(scheme.assemble(scheme.ring_of(x), x.shape(), [&](std::size_t, Tile tile) {
      return product_of(scheme, product.operation, tile_of(x, tile), tile_of(left, tile),
                        tile_of(y, tile), tile_of(right, tile));
    }));
  }
  return results;
}

// The quotient is rounded up exactly when masking carried out of the dropped bits.
Share truncate(Scheme& scheme, const Share& x, int bits, Rounding rounding) {
  const Ring ring = scheme.ring_of(x);
  const MaskedTiles masked = tiles_of(scheme.open(x));
  const MaskedTiles carried =
      rounding == Rounding::exact ? less(scheme, masked, bits) : MaskedTiles();
  return scheme.assemble(ring, x.shape(), [&](std::size_t i, Tile tile) {
    const RingTensor c = (masked[i].opened + power_of_two(ring, ring.width() - 2)) >> bits;
    const Share y = share_of(scheme, unwrapped(c, masked[i].mask >> bits, ring.width() - bits));
    return carried.empty() ? y : y - as_integers(scheme, carried[i], ring, tile.count);
  });
}

Share resize(Scheme& scheme, const Share& x, const Ring& ring) {
  const Ring own = scheme.ring_of(x);
  if (ring.width() <= own.width()) {
    const Ring wide = scheme.keys.extended(ring);
    const Share narrow = x.linear([&](const RingTensor& part) { return convert(part, wide); });
    const auto& kept = x.kept_mask();
    return kept ? narrow.with({convert(kept->opened, ring), convert(kept->mask, ring)}) : narrow;
  }
  const Masked masked = scheme.open(x);
  return scheme.assemble(ring, x.shape(), [&](std::size_t, Tile tile) {
    const RingTensor c = convert(masked.opened[tile] + power_of_two(own, own.width() - 2), ring);
    return share_of(scheme, unwrapped(c, convert(masked.mask[tile], ring), own.width()));
  });
}

Share at_top_of(const Scheme& scheme, const Share& x, const Ring& ring) {
  const Ring wide = scheme.keys.extended(ring);
  return x.linear([&](const RingTensor& part) { return lift_to_top(part, wide); });
}

// A bit that was opened as e under the mask s is e + (1 - 2e)·s.
Share as_integers(Scheme& scheme, const Masked& bits, const Ring& ring, std::int64_t count,
                  std::int64_t runs) {
  const RingTensor e = from_runs(bits.opened, ring, count, runs);
  const Share s = scheme.deal(from_runs(bits.mask, ring, count, runs));
  return add_over(s * (scalar(ring, 1) - e - e), scheme.constant(e));
}

// With x = c - r, s·x is c·s - s·r. Where e is set, the bit times x is x less that.
std::vector<Share> select(Scheme& scheme, const MaskedTiles& bits, std::span<const Share> values) {
  const std::vector<Masked> masked = scheme.open(values);
  std::vector<Share> results;
  for (const Share& x : values) {
    const Ring ring = scheme.ring_of(x);
    results.push_back(scheme.assemble(ring, x.shape(), [&](std::size_t i, Tile tile) {
      const auto [c, r] = tile_of(masked[results.size()], tile);
      const Share s = scheme.deal(from_plane(bits[i].mask, ring, tile.count));
      const Share z = scheme.deal(-times_plane(bits[i].mask, r));
      const RingTensor factor = convert(c, x.ring());
      for (std::size_t part = 0; part < 2; ++part) {
        add_product_to(z.parts()[part], s.parts()[part], factor);
        reflect_where(z.parts()[part], bits[i].opened, x.parts().at(part)[tile]);
      }
      return z;
    }));
  }
  return results;
}

Share steps(Scheme& scheme, const Share& x, int width, const RingTensor& thresholds,
            const RingTensor& rises) {
  const std::int64_t runs = thresholds.size();
  const Offsets offsets(thresholds);
  const MaskedTiles masked =
      tiles_of(scheme.open(x), std::max<std::int64_t>(ring::tile_size / runs / 64, 1) * 64);
  const MaskedTiles reached =
      signs_from_borrows(less(scheme, masked, width - 1, offsets), masked, width, offsets);
  const Ring ring = scheme.ring_of(x);
  const RingTensor factors = convert(rises, x.ring());
  std::vector<Share> columns{scheme.constant(RingTensor::zeros(ring, {rises.shape()[0], 0}))};
  for (std::size_t i = 0; i < masked.size(); ++i) {
    const std::int64_t count = masked[i].mask.size();
    const Share bits = as_integers(scheme, reached[i], ring, count, runs);
    columns.push_back(bits.linear([&](const RingTensor& part) {
      return ring::Bilinear::matmul()(factors, part.reshape({runs, count}));
    }));
  }
  return concatenate(columns, 1);
}

}  // namespace tercet::protocols::spdz2k
