#include "protocols/spdz2k/comparison.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ring/bit_planes.h"

// Wires are [rows, planes, words]: a plane of XOR shares, and one for each bit of the MAC. Bits
// that the holders or the dealer know are [rows, 1, words], and times the key they become wires.

namespace tercet::protocols::spdz2k {
namespace {

/// The bits that are compared at once, which bounds the memory.
constexpr std::int64_t bits_in_a_slice = std::int64_t{1} << 22;

RingTensor negated(const RingTensor& bits) {
  return bits + convert(scalar(Ring::bits(64), -1), Ring::packed_bits());
}

RingTensor deal_wires(Scheme& scheme, const RingTensor& bits) {
  return scheme.dealing.deal(bits * scheme.keys.of_bits());
}

/// Wires that are opened under masks which are uniform and new.
struct OpenedWires {
  RingTensor wires;
  Masked masked;
  /// The masks as wires, once they are collected.
  RingTensor masks = {};

  OpenedWires rows(std::int64_t start, std::int64_t count) const {
    return {wires.rows(start, count),
            {masked.opened.rows(start, count), masked.mask.rows(start, count)},
            masks.rows(start, count)};
  }
  Masked flat() const {
    const Shape shape{1, masked.mask.size()};
    return {masked.opened.reshape(shape), masked.mask.reshape(shape)};
  }
};

OpenedWires publish_wires(Scheme& scheme, const RingTensor& wires) {
  const RingTensor shares = gather(wires, Gather(wires.shape()).slice(1, 0, 1));
  const provider::Mask r = scheme.dealing.random(shares.ring(), shares.shape());
  const OpenedWires x{wires, {plus_over(shares, r.share), r.clear}};
  if (wires.size() > 0) scheme.holders.publish(x.masked.opened);
  return x;
}

// The wires plus what was opened are shares of the masks and their MACs, which the dealer knows.
void collect_wires(Scheme& scheme, OpenedWires& x) {
  auto& [opened, mask] = x.masked;
  x.masks = x.wires;
  if (x.wires.size() == 0) return;
  opened = scheme.holders.collect(opened);
  scheme.check.expect_same_at_holders(opened);
  x.masks = plus_over(x.wires, opened * scheme.keys.of_bits());
  scheme.check.expect_zero(whichever(x.masks, mask * scheme.keys.of_bits()));
}

/// With masks a and b, x·y = (x + a)·y + (y + b)·a + a·b.
RingTensor conjunction(Scheme& scheme, const OpenedWires& x, const OpenedWires& y) {
  const RingTensor z = deal_wires(scheme, x.masked.mask * y.masked.mask);
  add_product_to(z, x.masked.opened, y.wires);
  add_product_to(z, y.masked.opened, x.masks);
  return z;
}

/// The digit at each position, such that every level of the tree merges the first half of its runs
/// with the second, and passes an odd last one on. The first run is always the lowest.
std::vector<std::int64_t> digit_order(std::int64_t digits) {
  if (digits == 1) return {0};
  const std::vector<std::int64_t> merged = digit_order((digits + 1) / 2);
  const std::int64_t pairs = digits / 2, single = digits % 2 == 1 ? merged.back() : digits;
  std::vector<std::int64_t> order(digits);
  for (std::int64_t i = 0; i < std::ssize(merged); ++i) {
    const std::int64_t low = 2 * merged[i] - (merged[i] > single ? 1 : 0);
    order[i < pairs ? i : digits - 1] = low;
    if (i < pairs) order[pairs + i] = low + 1;
  }
  return order;
}

enum class Question { less, equal };

/// One tile's comparison of the holders' c with the dealer's r. Each run of digits has the wires
/// [c < r] and [c = r], as far as the question needs them.
class RunTree {
 public:
  /// The runs start as digits of two bits. The dealer shares those of r, and their product.
  RunTree(Scheme& scheme, Question question, const Masked& value, int bits, const Offsets& offsets)
      : runs_((bits + 1) / 2), skipped_(question == Question::less ? 1 : 0) {
    const std::int64_t words = ring::plane_words(value.mask.size()), count = offsets.count();
    const std::vector<std::int64_t> order = digit_order(runs_);
    const auto planes = [&](const RingTensor& x) {  // the digits' low bits, then their high ones
      const RingTensor all = to_planes(convert(x, Ring::bits(bits)), 2 * static_cast<int>(runs_));
      const Shape digits{runs_, 2, words};
      return gather(all.reshape(digits), Gather(digits).take(0, order).transpose({1, 0, 2}))
          .reshape({2 * runs_, words});
    };
    const RingTensor r = planes(value.mask).reshape({2 * runs_, 1, words});
    const auto dealt = [&](const RingTensor& x) {
      return deal_wires(scheme, x).reshape({runs_, scheme.keys.planes(), 1, words});
    };
    const RingTensor r0 = dealt(r.rows(0, runs_)), r1 = dealt(r.rows(runs_, runs_));
    const RingTensor r01 = dealt(r.rows(0, runs_) * r.rows(runs_, runs_));

    const RingTensor n =
        negated(offsets.each(value.opened, planes)).reshape({2 * runs_, 1, count, words});
    const RingTensor n0 = n.rows(0, runs_), n1 = n.rows(runs_, runs_), n01 = n0 * n1;
    const Shape wires{runs_, scheme.keys.planes(), count * words};
    equal_ = n01 * scheme.keys.of_bits().reshape({scheme.keys.planes(), 1, 1});
    add_to(equal_, r01);
    add_product_to(equal_, n1, r0);
    add_product_to(equal_, n0, r1);
    equal_ = equal_.reshape(wires).rows(skipped_, runs_ - skipped_);
    if (question == Question::equal) return;
    less_ = n1 * r1;
    add_product_to(less_, n0, r01);
    add_product_to(less_, n01, r0);
    less_ = less_.reshape(wires);
  }

  bool is_merged() const { return runs_ == 1; }

  /// Sends what the next level multiplies or, at the root, the answer.
  void publish(Scheme& scheme) {
    const std::int64_t pairs = runs_ / 2;
    if (orders()) opened_less_ = publish_wires(scheme, less_.rows(0, is_merged() ? 1 : pairs));
    opened_equal_ = publish_wires(scheme, equal_.rows(0, (is_merged() ? 1 : 2 * pairs) - skipped_));
  }

  /// A pair of runs is less if the higher is, or if that is equal and the lower is less.
  void merge(Scheme& scheme) {
    collect(scheme);
    const std::int64_t pairs = runs_ / 2, equals = pairs - skipped_;
    const auto with_odd_run = [&](const RingTensor& merged, const RingTensor& old) {
      if (runs_ % 2 == 0) return merged;
      return ring::concatenate(std::array{merged, old.rows(old.shape()[0] - 1, 1)}, 0);
    };
    const OpenedWires higher = opened_equal_.rows(equals, pairs);
    if (orders()) {
      const RingTensor below = conjunction(scheme, higher, opened_less_);
      less_ = with_odd_run(plus_over(less_.rows(pairs, pairs), below), less_);
    }
    equal_ = with_odd_run(
        conjunction(scheme, higher.rows(skipped_, equals), opened_equal_.rows(0, equals)), equal_);
    runs_ -= pairs;
  }

  Masked answer(Scheme& scheme) {
    collect(scheme);
    return (orders() ? opened_less_ : opened_equal_).flat();
  }

 private:
  bool orders() const { return skipped_ == 1; }
  void collect(Scheme& scheme) {
    if (orders()) collect_wires(scheme, opened_less_);
    collect_wires(scheme, opened_equal_);
  }

  std::int64_t runs_;
  /// For an order, nothing asks whether the lowest run is equal.
  std::int64_t skipped_;
  RingTensor less_, equal_;
  OpenedWires opened_less_, opened_equal_;
};

MaskedTiles compare(Scheme& scheme, Question question, const MaskedTiles& values, int bits,
                    const Offsets& offsets) {
  MaskedTiles answers;
  while (answers.size() < values.size()) {
    std::vector<RunTree> trees;
    std::int64_t size = 0;
    for (std::size_t i = answers.size(); i < values.size() && size < bits_in_a_slice; ++i) {
      trees.emplace_back(scheme, question, values[i], bits, offsets).publish(scheme);
      size += values[i].mask.size() * offsets.count() * bits;
    }
    for (scheme.holders.next_round(); !trees[0].is_merged(); scheme.holders.next_round()) {
      for (RunTree& tree : trees) {
        tree.merge(scheme);
        tree.publish(scheme);
      }
    }
    for (RunTree& tree : trees) answers.push_back(tree.answer(scheme));
    scheme.check.limit_memory();
  }
  return answers;
}

}  // namespace

MaskedTiles less(Scheme& scheme, const MaskedTiles& values, int bits, const Offsets& offsets) {
  return compare(scheme, Question::less, values, bits, offsets);
}

MaskedTiles are_zero(Scheme& scheme, const MaskedTiles& values, int bits) {
  return compare(scheme, Question::equal, values, bits, {});
}

// The value is c - r, so a bit is the XOR of theirs and of the borrow b = e + s, of which the
// holders have opened e. The next borrow is the majority of !c, r and b.
std::vector<Masked> decompose(Scheme& scheme, const Masked& value, int bits) {
  const Shape shape{bits, 1, ring::plane_words(value.mask.size())};
  const RingTensor c = to_planes(value.opened, bits).reshape(shape);
  const RingTensor r = to_planes(value.mask, bits).reshape(shape);
  OpenedWires borrow{{}, {c.rows(0, 1) + c.rows(0, 1), r.rows(0, 1) + r.rows(0, 1)}};
  borrow.wires = borrow.masked.opened * scheme.keys.of_bits();
  std::vector<Masked> masked;
  for (int index = 0;; ++index) {
    const RingTensor own_c = c.rows(index, 1), own_r = r.rows(index, 1);
    const auto [e, s] = borrow.masked;
    masked.push_back(OpenedWires{{}, {own_c + e, own_r + s}}.flat());
    if (index + 1 == bits) return masked;
    const RingTensor next = deal_wires(scheme, own_r * s), not_c = negated(own_c);
    add_product_to(next, not_c + e, deal_wires(scheme, own_r));
    add_product_to(next, not_c, borrow.wires);
    borrow = publish_wires(scheme, next);
    scheme.holders.next_round();
    collect_wires(scheme, borrow);
    scheme.check.limit_memory();
  }
}

}  // namespace tercet::protocols::spdz2k
