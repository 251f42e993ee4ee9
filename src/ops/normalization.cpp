#include "ops/normalization.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/arithmetic.h"
#include "ops/comparison.h"
#include "ops/curves.h"
#include "ops/pieces.h"
#include "ops/powers.h"

namespace tercet::ops {
namespace {

/// What both kinds of softmax start with.
struct Exponentials {
  Shape axes;
  /// x less the maximum of its row.
  Secret gaps;
  int scale;
  Share terms, sums;
  /// Those of the sums.
  Octaves octaves;
};

Exponentials exponentials_of(const Context& context, const Value& x, const Shape& axes) {
  // It stands in the memo while a fiber is at this work, for which the others then wait.
  using UnderWay = std::weak_ptr<const Shape>;
  const auto is_under_way = [&] {
    const auto* mark = std::any_cast<UnderWay>(x.memo());
    return mark != nullptr && !mark->expired();
  };
  while (is_under_way()) context.protocol.fibers()->next_round();
  const auto* known = std::any_cast<Exponentials>(x.memo());
  if (known != nullptr && known->axes == axes) return *known;
  const auto mark = std::make_shared<const Shape>();
  if (!x.is_public()) *x.memo() = UnderWay(mark);
  require_function_room(context, "softmax");
  const Shape view = around(x.shape(), axes);
  const int growth = growth_of(view[1]), fine = fine_scale(context);
  const int scale = std::min(context.size_bits() - std::max(fine, growth) - 2, 2 * fine);
  require(scale >= context.frac_bits + growth / 2,
          "softmax: rows of {} have no room in {}; choose a larger --ring or fewer --frac-bits",
          view[1], context.protocol.ring().name());
  settle(context, x);
  const Secret source = fitted(context, x, context.widest() - 2);
  const Value rows = Value(source).reshape(view);
  const Value largest = max(context, rows, {1}).reshape({view[0], 1, view[2]});
  const Secret gaps = subtract(context, rows, largest).secret(context);
  const Share terms = exp_of_negative(context, gaps.share, gaps.width, growth, scale);
  const Octaves octaves = octaves_between(context, scale - 1, scale + growth + 1);
  Exponentials made{axes, gaps, scale, terms, sum_middle(terms), octaves};
  if (!x.is_public()) *x.memo() = made;
  return made;
}

/// The rows less their means, with `extra` more fractional bits.
Secret deviations_of(const Context& context, const Value& x, const Shape& view, int extra) {
  settle(context, x);
  const int growth = extra + 2;
  const Secret source = fitted(context, x, context.widest() - growth - growth_of(view[1]) - 3);
  const Share rows = source.share.reshape(view);
  // Less the first element, the mean's rounding is small beside the spread, and a flat row is
  // exact.
  const int scale = source.scale + extra;
  const Secret offsets{(rows - gather(rows, Gather(view).slice(1, 0, 1))) << extra, scale, scale,
                       std::min(source.width + growth - 1, context.ring_bits())};
  const Share mean = settle(context, ops::mean(context, offsets, {1})).share;
  return {offsets.share - mean.reshape({view[0], 1, view[2]}), scale, scale,
          context.difference_width(offsets.width)};
}

}  // namespace

Value softmax(const Context& context, const Value& x, const Shape& axes) {
  if (element_count(x.shape()) == 0) return x;
  const Exponentials e = exponentials_of(context, x, axes);
  const int f = context.frac_bits, fine = fine_scale(context);
  const Share inverse = power_in(context, e.sums, e.octaves, {-2, e.scale, fine});
  return Secret{shifted(context, times(context, e.terms, inverse), e.scale + fine - f), f, f,
                f + 2};
}

Value log_softmax(const Context& context, const Value& x, const Shape& axes) {
  if (element_count(x.shape()) == 0) return x;
  const Exponentials e = exponentials_of(context, x, axes);
  const int f = context.frac_bits;
  return Secret{e.gaps.share - log_in(context, e.sums, e.octaves, e.scale, f), f, f,
                context.difference_width(std::max(e.gaps.width, f + 6))};
}

Value layer_norm(const Context& context, const Value& x, const Shape& axes, double epsilon) {
  require_function_room(context, "layer_norm");
  if (element_count(x.shape()) == 0) return x;
  const Shape view = around(x.shape(), axes);
  const auto count = static_cast<double>(view[1]);
  const int f = context.frac_bits, size = context.size_bits(), growth = growth_of(view[1] - 1);
  const int coarse = std::min(size / 2 - 1, fine_scale(context) + growth);
  const int extra = std::min(fine_scale(context) - f, 8);
  const double least = std::ceil(std::ldexp(count * std::sqrt(epsilon), f + extra)) + 1;
  require(growth <= coarse - f / 2 - 1 && least < std::ldexp(1, size - 2),
          "layer_norm: rows of {} with an epsilon of {} have no room in {}; choose a larger --ring "
          "or fewer --frac-bits",
          view[1], epsilon, context.protocol.ring().name());
  const Secret d = deviations_of(context, x, view, extra);

  // Scale each row so that the sizes of its deviations, each with the root of epsilon, sum to
  // between 1/2 and 1. Their squares then sum to between 1 / (8n) and 1.
  const Share spread = sum_middle((context.protocol.relu(d.share, d.width) << 1) - d.share) +
                       Value(Array::scalar(least)).secret(context, 0).share;
  const int low = std::ilogb(least);
  const Octaves octaves =
      octaves_between(context, low, std::min(std::max(d.width + growth, low + 2), size));
  const std::vector<Share> rows = read_octave(
      context, spread, octaves,
      square_table(octaves, count * epsilon, d.scale + coarse, context.protocol.ring()));
  const Share scaled = times(context, d.share, rows[0]);
  const Share rounded = shifted(context, scaled, octaves.length - coarse);
  const Share squares = sum_middle(times(context, rounded, rounded)) + rows[2];

  // Long rows have small elements, which then take some of the bits of their factor.
  const int room = std::min(size - coarse - 1 - (growth + 1) / 2, fine_scale(context));
  const int moved = std::max(std::min(growth + f + 3 - coarse, room - f - 2), 0);
  const Share factor =
      power_in(context, squares, octaves_between(context, 2 * coarse - growth - 5, 2 * coarse + 1),
               {-1, 2 * coarse, room - moved, view[1]});
  const Share elements =
      moved == 0 ? rounded : shifted(context, scaled, octaves.length - coarse - moved);
  return Secret{shifted(context, times(context, elements, factor), coarse + room - f), f, f,
                f + growth / 2 + 3};
}

}  // namespace tercet::ops
