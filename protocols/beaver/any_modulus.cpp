#include "protocols/beaver/any_modulus.h"

#include "base/require.h"
#include "protocols/common/additive.h"
#include "protocols/common/tree_comparator.h"
#include "ring/arithmetic.h"

namespace tercet::protocols {
namespace {

/// Sums, products and selections work as in any ring. A wrap of the modulus would spoil the bits of
/// a masked value, so truncations and comparisons use a mask that is too small to wrap, and hides
/// the value statistically instead of perfectly.
class AnyModulus final : public Additive {
 public:
  explicit AnyModulus(const Setup& setup) : Additive(setup, make_tree_comparator()) {}

  bool shifts_alone() const override { return false; }

  Share truncate(const Share& x, int bits, Rounding rounding) override {
    const MaskedTiles masked = open_without_wrap(x);
    const RingTensor offset = power_of_two(ring(), width() - 1 - bits);
    const RingTensor rounded = assemble(team(), ring(), x.shape(), [&](std::size_t i, Tile) {
      const RingTensor h = team().dealing.deal(masked[i].mask >> bits);
      return team().holders.plus_public(-h, (masked[i].opened >> bits) - offset);
    });
    if (rounding == Rounding::stochastic) return Share(rounded);
    const MaskedTiles carried = team().comparator.less(team(), masked, bits, {});
    return Share(rounded - bits_as_integers(team(), ring(), carried, x.shape()));
  }

  Share relu(const Share& x, int width) override {
    MaskedTiles masked = open_without_wrap(x);
    const MaskedTiles keep = sign_of(masked, width);
    for (Masked& tile : masked) tile.opened = tile.opened - lift();
    return Share(bits_times(team(), keep, x.part(), masked));
  }

  Share truncate_relu(const Share& x, int bits, Rounding rounding, int width) override {
    return relu(truncate(x, bits, rounding), width);
  }

  Share steps(const Share& x, int width, const RingTensor& thresholds,
              const RingTensor& rises) override {
    const RingTensor low = low_bits(thresholds + lift(), width);
    return Share(step_functions(team(), low_bits(open_without_wrap(x), width), width, low, rises));
  }

  Tag test_width(const Share& x, int width) override {
    RingTensor thresholds(ring(), {2}), rises(ring(), {1, 2});
    for (const int side : {0, 1}) {
      thresholds.write({side, 1}, power_of_two(ring(), width - 1) * scalar(ring(), 2 * side - 1));
      rises.write({side, 1}, scalar(ring(), 1 - 2 * side));
    }
    return test_bits(steps(x, this->width(), thresholds, rises));
  }
  int test_slack() const override { return 0; }

  Tag test_bits(const Share& bits) override {
    tested_ += bits.size();
    require(width() > 62 || tested_ < std::int64_t{1} << (width() - 1),
            "the guard cannot count its checks in {}; choose a larger --modulus", ring().name());
    const Share passed = sum_middle(bits.reshape({1, bits.size(), 1})).reshape({1});
    return {.failures = constant(scalar(ring(), bits.size())) - passed};
  }

  Tag merge(const Tag& x, const Tag& y) override {
    return {.failures = failures_of(x) + failures_of(y)};
  }

  Share verdicts(std::span<const Tag> tags) override {
    tested_ = 0;
    std::vector<Share> counts;
    for (const Tag& tag : tags) counts.push_back(failures_of(tag));
    return to_integer(sign(-concatenate(counts, 0), width()));
  }

 protected:
  MaskedTiles open_low_bits(const Share& x, int bits) override {
    return low_bits(open_without_wrap(x), bits);
  }

 private:
  Share failures_of(const Tag& tag) {
    return tag.failures.parts().empty() ? constant(RingTensor::zeros(ring(), {1})) : tag.failures;
  }

  /// Makes every value of k bits positive.
  RingTensor lift() const { return power_of_two(ring(), width() - 1); }

  /// Masks x + `lift()` over the integers. One round.
  MaskedTiles open_without_wrap(const Share& x) const {
    const Ring masks = Ring::bits(width() + statistical_margin);
    MaskedTiles masked;
    for (const RingTensor& tile : split(x.part())) {
      // No holder knows r, and its shares are uniform. The sum is within 2^-40 of r alone.
      const RingTensor r = convert(team().dealing.random(masks, tile.shape()).clear, ring());
      masked.push_back({team().holders.plus_public(tile + team().dealing.deal(r), lift()), r});
      team().holders.publish(masked.back().opened);
    }
    team().holders.next_round();
    for (Masked& tile : masked) tile.opened = team().holders.collect(tile.opened);
    return masked;
  }

  /// x modulo 2^`width`, from x + `lift()`.
  RingTensor low_bits(const RingTensor& lifted, int width) const {
    return convert(lifted, Ring::bits(width)) - convert(lift(), Ring::bits(width));
  }

  MaskedTiles low_bits(MaskedTiles masked, int width) const {
    for (Masked& tile : masked)
      tile = {low_bits(tile.opened, width), convert(tile.mask, Ring::bits(width))};
    return masked;
  }

  MaskedTiles sign_of(MaskedTiles masked, int width) const {
    return non_negative(team(), low_bits(std::move(masked), width), width);
  }

  std::int64_t tested_ = 0;
};

}  // namespace

std::unique_ptr<Protocol> start_beaver_modulo(const Setup& setup) {
  return std::make_unique<AnyModulus>(setup);
}

}  // namespace tercet::protocols
