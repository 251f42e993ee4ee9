#include "protocols/common/tree_comparator.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "protocols/common/stages.h"
#include "protocols/common/tree_layout.h"
#include "ring/arithmetic.h"
#include "ring/bit_planes.h"

// The holders know c and the dealer r. For each run of digits, the holders keep XOR shares of two
// wires: g = [c < r] and p = [c = r] on that run. Run j has them in the planes 2j and 2j + 1. The
// least significant run's p is never needed.

namespace tercet::protocols {
namespace {

using ring::Gates;

using Digits = std::vector<int>;

int table_size(int width) { return (1 << width) - 1; }

int bits_in(const Digits& digits) { return std::reduce(digits.begin(), digits.end()); }

RingTensor planes(bool present, std::int64_t count, std::int64_t words) {
  return RingTensor::blank_unless(present, Ring::packed_bits(), {count, words});
}

/// For each digit of r in turn, the planes [v < digit] for v = 0 to 2^width - 2.
RingTensor digit_tables(const RingTensor& r, const Digits& digits) {
  const std::int64_t words = ring::plane_words(r.size());
  const int size = std::transform_reduce(digits.begin(), digits.end(), 0, std::plus(), table_size);
  RingTensor tables = planes(!r.is_blank(), size, words);
  if (r.is_blank()) return tables;
  const RingTensor r_planes = to_planes(r, bits_in(digits));
  const Gates gates(words);
  for (int bit = 0, first = 0; const int width : digits) {
    // Extends the table of the bits so far, of `half` - 1 planes, by the next bit.
    for (int half = 1; half < 1 << width; ++bit, half *= 2) {
      const Gates::In top = gates.at(r_planes, bit);
      for (int v = first; v < first + half - 1; ++v) {
        gates.both(gates.at(tables, v + half), gates.at(tables, v), top);
        gates.either(gates.at(tables, v), gates.at(tables, v), top);
      }
      gates.copy(gates.at(tables, first + half - 1), top);
    }
    first += table_size(width);
  }
  return tables;
}

/// The wires of every digit, by looking c up in shares of the tables.
RingTensor look_up(const RingTensor& c, const RingTensor& tables, const Digits& digits,
                   bool is_first) {
  const std::int64_t words = tables.shape()[1];
  RingTensor wires = planes(!c.is_blank(), 2 * std::ssize(digits), words);
  if (c.is_blank()) return wires;
  const RingTensor c_planes = to_planes(c, bits_in(digits));
  const Gates gates(words);
  constexpr int entries = 1 << TreeLayout::most_digit_bits;
  const RingTensor scratch = planes(true, entries / 2 + 2, words);
  const Gates::Plane zero = gates.at(scratch, entries / 2);
  const Gates::Plane one = gates.at(scratch, entries / 2 + 1);
  gates.fill(zero, false);
  gates.fill(one, is_first);

  for (int digit = 0, low = 0, first = 0; digit < std::ssize(digits);
       low += digits[digit], first += table_size(digits[digit]), ++digit) {
    const int width = digits[digit];
    const auto pick = [&](Gates::Plane result, int shift) {  // [c + shift < r]
      std::array<Gates::In, entries> choices{};
      for (int v = shift; v < (1 << width) + shift; ++v) {
        const bool dealt = v >= 0 && v < table_size(width);
        choices[v - shift] = dealt ? gates.at(tables, first + v) : v < 0 ? one : zero;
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

/// One round of the tree: it merges each group of neighbouring runs into one, by
///
///     G = XOR over j of g_j·p_(j+1)···p_last        P = p_0···p_last.
///
/// Each wire in a product is opened under a mask of its own. The dealer shares the product of
/// every subset of a product's masks, and the rest is local.
class Level {
 public:
  explicit Level(const std::vector<int>& groups) : merged_(static_cast<int>(groups.size())) {
    for (int group = 0, first = 0; group < merged_; first += groups[group++]) {
      const int end = first + groups[group], target = 2 * group;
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
    constexpr int subsets = 1 << TreeLayout::most_fan_in;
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
    MaskedTiles result = publish_less(team, values, bits, offsets).value();
    team.holders.next_round();
    for (Masked& tile : result) tile.opened = team.holders.collect(tile.opened);
    return result;
  }

  std::optional<MaskedTiles> publish_less(const Team& team, const MaskedTiles& values, int bits,
                                          const Offsets& offsets) override {
    const bool is_first = team.holders.is_first(), holds = team.holders.has_data();
    const bool deals = !values.empty() && !values[0].mask.is_blank();
    const Tree& tree = tree_for(bits, offsets.count());
    struct Progress {
      RingTensor dealt, wires, message;
      provider::Mask masks;
    };
    std::vector<Progress> tiles(values.size());
    const auto deal = [&](std::size_t i) { tiles[i].dealt = team.dealing.deal(tiles[i].dealt); };

    // Opens what the next level needs or, at the root, the answer. Every mask is uniform and new.
    auto next = tree.levels.begin();
    const auto publish = [&](std::size_t i) {
      Progress& tile = tiles[i];
      const RingTensor chosen =
          next != tree.levels.end() ? next->to_open(tile.wires) : tile.wires.rows(0, 1);
      tile.dealt = {};
      tile.masks = team.dealing.random(Ring::packed_bits(), chosen.shape());
      tile.message = chosen + tile.masks.share;
      team.holders.publish(tile.message);
    };

    const auto make_tables = [&](std::size_t i) {
      tiles[i].dealt = digit_tables(values[i].mask, tree.digits);
    };
    const auto read_tables = [&](std::size_t i) {
      tiles[i].wires = offsets.each(values[i].opened, [&](const RingTensor& c) {
        return look_up(c, tiles[i].dealt, tree.digits, is_first);
      });
    };
    in_stages(tiles.size(), OnAllCores{deals, make_tables}, deal, OnAllCores{holds, read_tables},
              publish);
    while (next != tree.levels.end()) {
      team.holders.next_round();
      const Level& level = *next++;
      const auto multiply_masks = [&](std::size_t i) {
        tiles[i].dealt = level.mask_products(tiles[i].masks.clear);
      };
      const auto collect = [&](std::size_t i) {
        tiles[i].message = team.holders.collect(tiles[i].message);
      };
      const auto merge = [&](std::size_t i) {
        Progress& tile = tiles[i];
        tile.wires = level.merge(tile.wires, tile.message, tile.masks.share, tile.dealt, is_first);
      };
      in_stages(tiles.size(), multiply_masks, deal, collect, OnAllCores{holds, merge}, publish);
    }
    MaskedTiles result;
    for (const Progress& tile : tiles) result.push_back({tile.message, tile.masks.clear});
    return result;
  }

 private:
  struct Tree {
    Digits digits;
    std::vector<Level> levels;
  };

  const Tree& tree_for(int bits, std::int64_t comparisons) {
    const auto [entry, is_new] = trees_.try_emplace({bits, comparisons});
    if (is_new) {
      const TreeLayout layout = cheapest_layout(bits, comparisons);
      entry->second = {layout.digits, {layout.levels.begin(), layout.levels.end()}};
    }
    return entry->second;
  }

  std::map<std::pair<int, std::int64_t>, Tree> trees_;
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
