#include "protocols/spdz2k/shuffle.h"

#include "protocols/common/shuffle.h"
#include "protocols/spdz2k/seeds.h"
#include "ring/permutations.h"

namespace tercet::protocols::spdz2k {
namespace {

/// For each column, the sum of its rows times their weights.
RingTensor weighted_sum(const RingTensor& weights, const RingTensor& x) {
  const std::int64_t rows = weights.size();
  return ring::Bilinear::matmul()(weights.reshape({1, rows}), x.reshape({rows, x.size() / rows}));
}

}  // namespace

CheckedShuffle::CheckedShuffle(Scheme& scheme, std::int64_t rows) {
  for (const RingTensor& seed : deal_seeds(scheme.holders, scheme.dealing))
    factors_.push_back(random_permutation(seed, rows));
}

// The holders share random weights of the rows, in their order after the turn and before it. Both
// give the same sums, apart from the pad, and no holder knows the weights.
Share CheckedShuffle::apply(Scheme& scheme, const Masked& x, Way way) const {
  const Holders& holders = scheme.holders;
  const Ring ring = x.mask.ring(), wide = scheme.keys.extended(ring);
  const auto move = way == Way::forward ? ring::take_rows : ring::put_rows;
  const auto move_back = way == Way::forward ? ring::put_rows : ring::take_rows;
  RingTensor before = convert(x.opened, wide), mask = x.mask;
  for (std::size_t turn = 0; turn < factors_.size(); ++turn) {
    const RoleId mover = holders.members()[way == Way::forward ? turn : factors_.size() - 1 - turn];
    const RingTensor& factor = factors_[mover.index];
    const provider::Mask pad = scheme.dealing.random(wide, mask.shape(), {&mover, 1});
    RingTensor after = plus_over(move(before, factor), pad.share);
    if (holders.self() == mover) holders.publish(after);
    const provider::Mask weights = scheme.dealing.random(wide, factor.shape());
    const RingTensor earlier = scheme.dealing.deal(move_back(weights.clear, factor));
    holders.next_round();
    if (holders.is_member() && holders.self() != mover)
      after = holders.links().receive(mover, wide, mask.shape());

    scheme.check.expect_same_at_holders(after);
    const RingTensor change = weighted_sum(earlier, before) - weighted_sum(weights.share, after);
    scheme.check.expect_zero(whichever(change, weighted_sum(weights.clear, pad.clear)));
    mask = plus_over(move(mask, factor), convert(pad.clear, ring));
    before = after;
  }
  return scheme.unmasked({convert(before, ring), mask});
}

}  // namespace tercet::protocols::spdz2k
