#include "ops/sampling.h"

#include <algorithm>

#include "base/shapes.h"
#include "ops/arithmetic.h"
#include "ops/comparison.h"
#include "ops/exponentials.h"
#include "ops/guard.h"
#include "ops/pieces.h"
#include "ring/arithmetic.h"

// Bisection finds the k-th largest logit. The draw is then compared with the cumulative sums of the
// exponentials that are left.

namespace tercet::ops {
namespace {

/// Logits that are more than this below the largest rank alike. No draw is fine enough to hit them.
constexpr int deepest_gap = 30;
constexpr int finest_weight = 31;

/// Which of [rows, length, 1] `gaps` are among the `count` largest of their row. It finds the last
/// of those by bisection.
protocols::Sign among_largest(const Context& context, const Secret& gaps, const Secret& count) {
  const int rank_bits = gaps.scale + growth_of(deepest_gap + 1);
  const Share ranks =
      context.protocol.relu(gaps.share + (whole(context, deepest_gap) << gaps.scale),
                            context.difference_width(std::max(gaps.width, rank_bits + 1)));
  const int width =
      context.difference_width(std::max(count.width, growth_of(ranks.shape()[1]) + 1));
  Share last = whole(context, 0);
  for (int bit = rank_bits - 1; bit >= 0; --bit) {
    const Share passed = reached(context, ranks - (last + unit(context, bit)), rank_bits + 2);
    last = last + (reached(context, sum_middle(passed) - count.share, width) << bit);
  }
  return context.protocol.sign(ranks - last, rank_bits + 2);
}

/// A point strictly between 0 and each of `totals`. They are cut in two, so that no product wraps.
Share point_in(const Context& context, const Share& totals, const Share& draws) {
  constexpr int low_bits = 25, margin = 3;
  const Share span = totals - whole(context, 2L * margin), high = shifted(context, span, low_bits);
  return shifted(context, times(context, high, draws), bits_of_a_draw - low_bits) +
         shifted(context, times(context, span - (high << low_bits), draws), bits_of_a_draw) +
         whole(context, margin);
}

}  // namespace

Value sample(const Context& context, const Value& logits, const Value& count, const Value& draws) {
  require_function_room(context, "sampling");
  const std::int64_t axis = std::ssize(logits.shape()) - 1, length = logits.shape().back();
  const int growth = growth_of(length);
  require_room(context, std::max(2 * bits_of_a_draw + 2, bits_of_a_draw + growth + 9), "sampling");
  const Share points = draws.secret(context).share.reshape({element_count(draws.shape()), 1, 1});
  const Secret wanted = count.secret(context);
  const char* complaint =
      "sampling is out of range: it needs a count of at least 1, and a draw of 30 bits";
  require_domain(context, wanted.share - whole(context, 1), complaint);
  require_domain(context, points, complaint);
  require_domain(context, unit(context, bits_of_a_draw) - whole(context, 1) - points, complaint);

  settle(context, logits);
  const Exponentials e = exponentials(context, logits, {axis}, finest_weight);
  const Share weights =
      context.protocol.select(among_largest(context, e.gaps, wanted), {&e.terms, 1})[0];
  const int width = e.scale + growth + 4;
  const Share sums = cumsum(context, Secret{weights, 0, 0, e.scale + 3}, 1).secret(context).share;
  const Share passed =
      reached(context, point_in(context, sum_middle(weights), points) - sums, width);
  return Secret{sum_middle(passed), 0, 0, growth + 1};
}

}  // namespace tercet::ops
