#include "protocols/common/tree_comparator.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/shapes.h"
#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

// The holders know c and the dealer r. For each run of digits, the holders keep XOR shares of two
// wires: g = [c < r] and p = [c = r] on that run. Run j has them in the planes 2j and 2j + 1. The
// least significant run's p is never needed.

namespace tercet::protocols {
namespace {

using ring::Gates;

constexpr int digit_bits = 4;
constexpr int fan_in = 4;

RingTensor planes(bool present, std::int64_t count, std::int64_t words) {
  return RingTensor::blank_unless(present, Ring::packed_bits(), {count, words});
}

/// For each digit of r in turn, the planes [v < digit] for v = 0 to 2^width - 2.
RingTensor digit_tables(const RingTensor& r, int bits) {
  const std::int64_t words = ring::plane_words(r.size());
  const int size = bits / digit_bits * ((1 << digit_bits) - 1) + (1 << bits % digit_bits) - 1;
  RingTensor tables = planes(!r.is_blank(), size, words);
  if (r.is_blank()) return tables;
  const RingTensor r_planes = to_planes(r, bits);
  const Gates gates(words);
  for (int low = 0, first = 0; low < bits; low += digit_bits, first += (1 << digit_bits) - 1) {
    // Extends the table of the bits so far, of `half` - 1 planes, by the next bit.
    for (int bit = low, half = 1; bit < std::min(bits, low + digit_bits); ++bit, half *= 2) {
      const Gates::In top = gates.at(r_planes, bit);
      for (int v = first; v < first + half - 1; ++v) {
        gates.both(gates.at(tables, v + half), gates.at(tables, v), top);
        gates.either(gates.at(tables, v), gates.at(tables, v), top);
      }
      gates.copy(gates.at(tables, first + half - 1), top);
    }
  }
  return tables;
}

/// The wires of every digit, by looking c up in shares of the tables.
RingTensor look_up(const RingTensor& c, const RingTensor& tables, int bits, bool is_first) {
  const std::int64_t words = tables.shape()[1];
  RingTensor wires = planes(!c.is_blank(), 2 * divide_up(bits, digit_bits), words);
  if (c.is_blank()) return wires;
  const RingTensor c_planes = to_planes(c, bits);
  const Gates gates(words);
  constexpr int entries = 1 << digit_bits;
  const RingTensor scratch = planes(true, entries / 2 + 2, words);
  const Gates::Plane zero = gates.at(scratch, entries / 2);
  const Gates::Plane one = gates.at(scratch, entries / 2 + 1);
  gates.fill(zero, false);
  gates.fill(one, is_first);

  for (int low = 0, digit = 0; low < bits; low += digit_bits, ++digit) {
    const int width = std::min(digit_bits, bits - low);
    const auto pick = [&](Gates::Plane result, int shift) {  // [c + shift < r]
      std::array<Gates::In, entries> choices{};
      for (int v = shift; v < (1 << width) + shift; ++v) {
        const bool dealt = v >= 0 && v < (1 << width) - 1;
        choices[v - shift] = dealt   ? gates.at(tables, digit * (entries - 1) + v)
                             : v < 0 ? one
                                     : zero;
      }
      for (int bit = 0, left = 1 << (width - 1); bit < width; ++bit, left /= 2) {
        for (std::int64_t i = 0; i < left; ++i) {
          const Gates::Plane chosen = left == 1 ? result : gates.at(scratch, i);
          gates.choose(chosen, gates.at(c_planes, low + bit), choices[2 * i], choices[2 * i + 1]);
          choices[i] = chosen;
        }
      }
    };
    const Gates::Plane g = gates.at(wires, 2L * digit);
    const Gates::Plane p = gates.at(wires, 2L * digit + 1);
    pick(g, 0);
    if (digit == 0) continue;
    pick(p, -1);
    gates.differ(p, p, g);
  }
  return wires;
}

/// One round of the tree: it merges each `fan_in` neighbouring runs into one, by
///
///     G = XOR over j of g_j·p_(j+1)···p_last        P = p_0···p_last.
///
/// Each wire in a product is opened under a mask of its own. The dealer shares the product of
/// every subset of a product's masks, and the rest is local.
class Level {
 public:
  explicit Level(int runs) : merged_(static_cast<int>(divide_up(runs, fan_in))) {
    for (int first = 0; first < runs; first += fan_in) {
      const int end = std::min(runs, first + fan_in);
      const int target = 2 * (first / fan_in);
      std::vector<int> higher;  // the p of the runs above j
      for (int j = end - 1; j >= first; --j) {
        higher.push_back(2 * j);
        add_term(target, higher);
        higher.back() = 2 * j + 1;
      }
      if (first > 0) add_term(target + 1, higher);
    }
    for (Term& term : terms_) number_subsets(term);
  }

  std::int64_t opened_count() const { return std::ssize(opened_); }

  /// The wires that are opened, in the order of their masks.
  RingTensor to_open(const RingTensor& wires) const {
    return gather(wires, Gather(wires.shape()).take(0, opened_));
  }

  /// The dealer's products of masks.
  RingTensor mask_products(const RingTensor& masks) const {
    const std::int64_t words = masks.shape()[1];
    RingTensor products = planes(!masks.is_blank(), std::ssize(products_), words);
    if (masks.is_blank()) return products;
    const Gates gates(words);
    for (std::int64_t i = 0; i < std::ssize(products_); ++i) {
      const auto [rest, last] = products_[i];
      gates.both(gates.at(products, i), material(gates, masks, products, rest),
                 gates.at(masks, last));
    }
    return products;
  }

  /// Shares of the merged runs' wires.
  RingTensor merge(const RingTensor& wires, const RingTensor& opened, const RingTensor& masks,
                   const RingTensor& products, bool is_first) const {
    const std::int64_t words = wires.shape()[1];
    if (wires.is_blank()) return planes(false, 2L * merged_, words);
    RingTensor result = RingTensor::zeros(Ring::packed_bits(), {2L * merged_, words});
    const Gates gates(words);
    constexpr int subsets = 1 << fan_in;
    const RingTensor scratch = planes(true, subsets / 2 + 1, words);
    const Gates::Plane one = gates.at(scratch, subsets / 2);
    gates.fill(one, is_first);

    for (const Term& term : terms_) {
      std::array<Gates::In, subsets> sums{gates.at(wires, term.wire)};
      if (!term.masks.empty()) sums[0] = one;
      for (std::size_t subset = 1; subset < term.material.size(); ++subset) {
        sums[subset] = material(gates, masks, products, term.material[subset]);
      }
      // Multiplies out one factor (mask ^ opened) at a time.
      for (std::int64_t factor = std::ssize(term.masks) - 1; factor >= 0; --factor) {
        const Gates::In difference = gates.at(opened, term.masks[factor]);
        for (int subset = 0; subset < 1 << factor; ++subset) {
          const Gates::Plane sum = gates.at(scratch, subset);
          gates.differ_both(sum, sums[subset + (1 << factor)], sums[subset], difference);
          sums[subset] = sum;
        }
      }
      gates.differ(gates.at(result, term.target), gates.at(result, term.target), sums[0]);
    }
    return result;
  }

 private:
  /// A summand of one merged wire: a single wire, or a product of opened ones.
  struct Term {
    int target;
    int wire;
    std::vector<int> masks;
    std::vector<int> material;  // for each subset of `masks`, where its product is
  };

  void add_term(int target, const std::vector<int>& wires) {
    Term& term = terms_.emplace_back(Term{target, wires[0], {}, {}});
    if (wires.size() == 1) return;
    for (const int wire : wires) {
      const auto found = std::ranges::find(opened_, wire);
      term.masks.push_back(static_cast<int>(found - opened_.begin()));
      if (found == opened_.end()) opened_.push_back(wire);
    }
  }

  /// Material is numbered with the masks first, then their products, each made once.
  void number_subsets(Term& term) {
    if (term.masks.empty()) return;
    term.material = {-1};
    for (const int mask : term.masks) {
      const std::size_t earlier = term.material.size();
      term.material.push_back(mask);
      for (std::size_t subset = 1; subset < earlier; ++subset) {
        const std::pair product{term.material[subset], mask};
        const auto found = std::ranges::find(products_, product);
        term.material.push_back(static_cast<int>(opened_count() + (found - products_.begin())));
        if (found == products_.end()) products_.push_back(product);
      }
    }
  }

  Gates::In material(const Gates& gates, const RingTensor& masks, const RingTensor& products,
                     int index) const {
    return index < opened_count() ? gates.at(masks, index)
                                  : gates.at(products, index - opened_count());
  }

  int merged_;
  std::vector<Term> terms_;
  std::vector<std::int64_t> opened_;
  std::vector<std::pair<int, int>> products_;  // earlier material times one mask
};

class TreeComparator final : public Comparator {
 public:
  MaskedTiles less(const Team& team, const MaskedTiles& values, int bits,
                   const Offsets& offsets) override {
    const bool is_first = team.holders.is_first();
    struct Progress {
      RingTensor wires;
      provider::Mask masks;
      RingTensor message;
    };
    std::vector<Progress> tiles(values.size());
    int runs = static_cast<int>(divide_up(bits, digit_bits));

    // Opens what the next level needs or, at the root, the answer. Every mask is uniform and new.
    const auto publish = [&](const RingTensor& wires) {
      const RingTensor chosen = runs > 1 ? level(runs).to_open(wires) : wires.rows(0, 1);
      Progress next{wires, team.dealing.random(Ring::packed_bits(), chosen.shape()), {}};
      next.message = chosen + next.masks.share;
      team.holders.publish(next.message);
      return next;
    };

    for (std::size_t i = 0; i < values.size(); ++i) {
      const RingTensor tables = team.dealing.deal(digit_tables(values[i].mask, bits));
      tiles[i] = publish(offsets.each(values[i].opened, [&](const RingTensor& c) {
        return look_up(c, tables, bits, is_first);
      }));
    }
    team.holders.next_round();
    while (runs > 1) {
      const Level& current = level(runs);
      runs = static_cast<int>(divide_up(runs, fan_in));
      for (Progress& tile : tiles) {
        const RingTensor products = team.dealing.deal(current.mask_products(tile.masks.clear));
        const RingTensor opened = team.holders.collect(tile.message);
        tile = publish(current.merge(tile.wires, opened, tile.masks.share, products, is_first));
      }
      team.holders.next_round();
    }
    MaskedTiles result;
    for (const Progress& tile : tiles) {
      result.push_back({team.holders.collect(tile.message), tile.masks.clear});
    }
    return result;
  }

 private:
  const Level& level(int runs) { return levels_.try_emplace(runs, runs).first->second; }

  std::map<int, Level> levels_;
};

class TreeIfWide final : public Comparator {
 public:
  explicit TreeIfWide(std::unique_ptr<Comparator> narrow) : narrow_(std::move(narrow)) {}

  MaskedTiles less(const Team& team, const MaskedTiles& values, int bits,
                   const Offsets& offsets) override {
    const Ring words = Ring::bits(128);
    if (bits >= words.width()) return tree_.less(team, values, bits, offsets);
    MaskedTiles low = values;
    for (Masked& tile : low) {
      if (tile.mask.ring().width() > words.width())
        tile = {convert(tile.opened, words), convert(tile.mask, words)};
    }
    return narrow_->less(team, low, bits, offsets);
  }

 private:
  std::unique_ptr<Comparator> narrow_;
  TreeComparator tree_;
};

}  // namespace

std::unique_ptr<Comparator> make_tree_comparator() { return std::make_unique<TreeComparator>(); }

std::unique_ptr<Comparator> with_tree_for_wide_values(std::unique_ptr<Comparator> comparator) {
  return std::make_unique<TreeIfWide>(std::move(comparator));
}

}  // namespace tercet::protocols
