#include "ops/softmax.h"

#include <algorithm>
#include <optional>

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
  /// x less about the maximum of its row.
  Secret gaps;
  int scale;
  Share terms, sums;
  /// Those of the sums.
  Octaves octaves;
};

/// The rows of [outer, row, inner] less their exact maxima, and their exponentials at `scale`.
std::pair<Secret, Share> from_maxima(const Context& context, const Secret& rows, int scale) {
  const Shape view = rows.share.shape();
  const Value largest = max(context, rows, {1}).reshape({view[0], 1, view[2]});
  const Secret gaps = subtract(context, rows, largest).secret(context);
  return {gaps, exp_of_negative(context, gaps.share, gaps.width, growth_of(view[1]), scale)};
}

/// The same from the maxima of their whole parts, which are narrower to compare. The largest
/// exponential of a row is then between 1/e and e.
std::pair<Secret, Share> from_whole_parts(const Context& context, const Secret& rows,
                                          const ExponentialGrid& exponential, int scale) {
  const Shape view = rows.share.shape();
  const int f = context.frac_bits;
  const int width = std::min(std::max(rows.width - f + 1, growth_of(exponential.reach) + 1),
                             context.widest() - f);
  const Context coarse = context.in(width + 1);
  const Share wholes = resized(context, rows.share, coarse, f);
  const Share largest = max(coarse, Secret{wholes, 0, 0, width}, {1})
                            .secret(coarse)
                            .share.reshape({view[0], 1, view[2]});
  const Share gaps = rows.share - (resized(coarse, largest, context) << f);

  const protocols::Sign counts =
      coarse.protocol.sign(wholes - largest + whole(coarse, exponential.reach), width + 1);
  const Narrow terms = interpolated(context, gaps, exponential.fit, scale);
  const Share kept = terms.context.protocol.select(counts, {&terms.share, 1})[0];
  return {{gaps, f, f, context.difference_width(std::max(rows.width, f + 2))},
          resized(terms.context, kept, context)};
}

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
  int scale = std::min(context.size_bits() - std::max(fine, growth) - 2, 2 * fine);
  require(scale >= context.frac_bits + growth / 2,
          "softmax: rows of {} have no room in {}; choose a larger --ring or fewer --frac-bits",
          view[1], context.protocol.ring().name());
  settle(context, x);
  const Secret source = fitted(context, x, context.widest() - 2);
  const Secret rows = source.with(source.share.reshape(view));
  std::optional<ExponentialGrid> grid;
  if (interpolates(context)) {
    grid = exponential_grid(context.frac_bits, growth);
    scale = std::min(scale - 1, grid->fit.scale - grid->fit.grid.added_scale() - 1);
  }
  const auto [gaps, terms] =
      grid ? from_whole_parts(context, rows, *grid, scale) : from_maxima(context, rows, scale);
  const Octaves octaves = octaves_between(context, scale - 2, scale + growth + 2);
  Exponentials made{axes, gaps, scale, terms, sum_middle(terms), octaves};
  if (!x.is_public()) *x.memo() = made;
  return made;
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

}  // namespace tercet::ops
