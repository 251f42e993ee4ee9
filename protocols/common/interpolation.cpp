#include "protocols/common/interpolation.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "protocols/common/truncation.h"
#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

// The holders know c = x + r, and the dealer r. Cut both into a column and a fraction: x has the
// column i = c_high - r_high and the fraction t = u - v, where u is that of c and v that of r. No
// borrow is needed, since neighbouring columns overlap.
//
// The dealer gives the holders two bit strings that differ only at -r_high. Each turns its own by
// c_high and sums the columns that it marks, so their sums differ by s times column i, for a sign
// s that only the dealer knows. With the public u, the function is then a sum of terms q·p, where
// the holders share s·q and the dealer knows s·p. One opening multiplies them.

namespace tercet::protocols {
namespace {

/// For each element, moves its bit in plane i to plane i + its `distance`, cyclically.
RingTensor rotated(RingTensor planes, const RingTensor& distances) {
  if (planes.is_blank() || distances.is_blank())
    return RingTensor::blank(planes.ring(), planes.shape());
  const std::int64_t count = planes.shape()[0];
  const RingTensor bits = to_planes(distances, std::countr_zero<std::uint64_t>(count));
  const ring::Gates gates(planes.shape()[1]);
  for (std::int64_t bit = 0, step = 1; step < count; ++bit, step *= 2) {
    const RingTensor moved(planes.ring(), planes.shape());
    for (std::int64_t i = 0; i < count; ++i) {
      gates.choose(gates.at(moved, i), gates.at(bits, bit), gates.at(planes, i),
                   gates.at(planes, (i + count - step) % count));
    }
    planes = moved;
  }
  return planes;
}

/// For each element, a one in the plane of its `position` alone.
RingTensor one_hot_planes(const RingTensor& positions, std::int64_t count) {
  const Shape shape{count, ring::plane_words(positions.size())};
  if (positions.is_blank()) return RingTensor::blank(Ring::packed_bits(), shape);
  const RingTensor planes = RingTensor::zeros(Ring::packed_bits(), shape);
  const ring::Gates gates(shape[1]);
  gates.fill(gates.at(planes, 0), true);
  return rotated(planes, positions);
}

/// The holders' shares of s times the table's column at a masked position, and the dealer's s.
struct SignedColumns {
  RingTensor shares;
  /// A plane.
  RingTensor is_positive;

  RingTensor sign(const Ring& ring, std::int64_t count) const {
    const RingTensor bit = from_plane(is_positive, ring, count);
    return bit + bit - scalar(ring, 1);
  }
};

/// No round.
SignedColumns signed_columns(const Team& team, const Masked& position, const RingTensor& table) {
  const std::vector<RoleId>& holders = team.holders.members();
  const bool is_first = team.holders.is_first();
  const RingTensor hot = one_hot_planes(-position.mask, table.shape()[1]);
  // The first holder's string is uniform and used once, so the second's hides the position.
  const provider::Mask first = team.dealing.random(hot.ring(), hot.shape(), {holders.data(), 1});
  const RingTensor second = team.dealing.give(holders[1], first.clear + hot);
  const RingTensor marks = rotated(is_first ? first.share : second, position.opened);
  return {weighted_sums(is_first ? table : -table, marks, position.opened.size()),
          sum_middle((first.clear * hot).reshape({1, hot.shape()[0], hot.shape()[1]}))};
}

MaskedTiles open_position(const Team& team, const RingTensor& share, const RingTensor& table,
                          int low_bits) {
  const int index_bits = std::countr_zero<std::uint64_t>(table.shape()[1]);
  return open_masked(team, split(convert(share, Ring::bits(low_bits + index_bits))));
}

class Interpolation {
 public:
  /// What a role keeps of one tile between the two rounds.
  struct Waiting {
    MaskedTiles terms;
    /// The dealer's v and s.
    RingTensor fraction, sign;
  };

  Interpolation(const Team& team, const Grid& grid, const Ring& ring)
      : team_(team), grid_(grid), ring_(ring), rows_(static_cast<int>(grid.table.shape()[0])) {
    int widest = 0;
    for (int k = 0; k < rows_; ++k)
      widest = std::max(widest, term_ring(k).width() + weight_bits(k));
    const Ring sums = Ring::bits(widest);
    table_ = widest > grid.table.ring().width() ? convert_signed(grid.table, sums)
                                                : convert(grid.table, sums);
  }

  /// Opens each s·q under a mask.
  Waiting start(const Masked& x) const {
    const SignedColumns columns =
        signed_columns(team_, {x.opened >> grid_.low_bits, x.mask >> grid_.low_bits}, table_);
    Waiting waiting{{}, fraction_of(x.mask), columns.sign(ring_, x.mask.size())};
    for (const RingTensor& term : terms(columns.shares, x.opened))
      waiting.terms.push_back(publish_masked(team_, term));
    return waiting;
  }

  RingTensor finish(const Waiting& waiting) const {
    const RingTensor& sign = waiting.sign;
    const std::vector<RingTensor> unsigned_factors = factors(waiting.fraction);
    RingTensor sum = scalar(ring_, 0), masks = sum;
    for (int k = 0; k < rows_; ++k) {
      const Ring ring = term_ring(k);
      const RingTensor factor = convert(k % 2 == 0 ? sign : -sign, ring) * unsigned_factors[k];
      const RingTensor opened = team_.holders.collect(waiting.terms[k].opened);
      sum = sum + lift_to_top(opened * team_.dealing.deal(factor), ring_);
      masks = masks + lift_to_top(waiting.terms[k].mask * factor, ring_);
    }
    return sum - team_.dealing.deal(masks);
  }

 private:
  /// The fractional bits of p in term k, and of the public weights that make its q.
  int factor_bits(int k) const { return grid_.series || k > 0 ? grid_.factor_bits[k] : 0; }
  int weight_bits(int k) const {
    return grid_.series ? factor_bits(0) : k + 1 < rows_ ? factor_bits(k + 1) : 0;
  }
  Ring term_ring(int k) const {
    return Ring::bits(ring_.width() - grid_.added_scale() + factor_bits(k));
  }

  /// At the scale `series_bits`, in a ring that has room for the product of two.
  RingTensor fraction_of(const RingTensor& x) const {
    const int scale = grid_.series_bits(), low = grid_.low_bits;
    const RingTensor kept = convert(x, Ring::bits(low)) >> std::max(low - scale, 0);
    return convert(kept, Ring::bits(2 * scale + 2)) << std::max(scale - low, 0);
  }

  /// From the power 0 up.
  std::vector<RingTensor> powers_of(const RingTensor& fraction) const {
    const int scale = grid_.series_bits();
    std::vector<RingTensor> powers{power_of_two(fraction.ring(), scale), fraction};
    while (std::ssize(powers) < rows_) powers.push_back((powers.back() * fraction) >> scale);
    return powers;
  }

  RingTensor series_at(const RingTensor& fraction) const {
    const RingTensor series = convert(grid_.series.value(), fraction.ring());
    RingTensor sum = series[{series.size() - 1, 1}];
    for (std::int64_t j = series.size() - 2; j >= 0; --j)
      sum = ((sum * fraction) >> grid_.series_bits()) + series[{j, 1}];
    return sum;
  }

  /// From the scale `series_bits` to `bits`.
  RingTensor rescaled(const RingTensor& x, int bits, const Ring& ring) const {
    return convert(x >> (grid_.series_bits() - bits), ring);
  }

  /// Shares of each s·q, from shares of s times the column: the polynomial's coefficients around u.
  std::vector<RingTensor> terms(const RingTensor& column, const RingTensor& c) const {
    const RingTensor u = fraction_of(c);
    const Ring& wide = column.ring();
    const auto row = [&](int j) { return column[{j * c.size(), c.size()}]; };
    // Each holder rounds its share down, and a wrap falls outside the term's ring.
    const auto shifted = [&](const RingTensor& sum, int k) {
      return team_.holders.plus_public(convert(sum >> weight_bits(k), term_ring(k)),
                                       scalar(term_ring(k), 1));
    };
    if (grid_.series) return {shifted(row(0) * rescaled(series_at(u), weight_bits(0), wide), 0)};

    const std::vector<RingTensor> powers = powers_of(u);
    std::vector<RingTensor> all;
    for (int k = 0; k + 1 < rows_; ++k) {
      const RingTensor sum = row(k) << weight_bits(k);
      for (std::int64_t j = k + 1, binomial = k + 1; j < rows_;
           ++j, binomial = binomial * j / (j - k)) {
        add_product_to(sum, row(static_cast<int>(j)),
                       rescaled(powers[j - k], weight_bits(k), wide) * scalar(wide, binomial));
      }
      all.push_back(shifted(sum, k));
    }
    all.push_back(convert(row(rows_ - 1), term_ring(rows_ - 1)));
    return all;
  }

  /// The dealer's |p| of each term: v^k, or g(1 - v).
  std::vector<RingTensor> factors(const RingTensor& v) const {
    std::vector<RingTensor> all =
        grid_.series ? std::vector{series_at(power_of_two(v.ring(), grid_.series_bits()) - v)}
                     : powers_of(v);
    for (int k = 0; k < rows_; ++k) all[k] = rescaled(all[k], factor_bits(k), term_ring(k));
    return all;
  }

  const Team& team_;
  const Grid& grid_;
  Ring ring_;
  int rows_;
  RingTensor table_;
};

}  // namespace

RingTensor columns_between_two(const Team& team, const RingTensor& share, const RingTensor& table) {
  std::vector<std::pair<Masked, RingTensor>> tiles;
  for (const Masked& tile : open_position(team, share, table, 0)) {
    const SignedColumns columns = signed_columns(team, tile, table);
    tiles.emplace_back(publish_masked(team, columns.shares),
                       columns.sign(table.ring(), tile.mask.size()));
  }
  team.holders.next_round();
  std::vector<RingTensor> parts{
      RingTensor::blank_unless(team.holders.has_data(), table.ring(), {table.shape()[0], 0})};
  for (auto& tile : tiles) {
    const auto [columns, sign] = std::exchange(tile, {});
    const RingTensor product = team.holders.collect(columns.opened) * team.dealing.deal(sign);
    parts.push_back(product - team.dealing.deal(columns.mask * sign));
  }
  return ring::concatenate(parts, 1);
}

RingTensor interpolate_between_two(const Team& team, const RingTensor& share, const Grid& grid,
                                   const Ring& ring) {
  const Interpolation interpolation(team, grid, ring);
  std::vector<Interpolation::Waiting> tiles;
  for (Masked& tile : open_position(team, share, grid.table, grid.low_bits))
    tiles.push_back(interpolation.start(std::exchange(tile, {})));
  team.holders.next_round();
  return assemble(team, ring, share.shape(), [&](std::size_t i, Tile) {
    return interpolation.finish(std::exchange(tiles[i], {}));
  });
}

}  // namespace tercet::protocols
