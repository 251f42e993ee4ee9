#include "ops/exponentials.h"

#include <algorithm>

#include "ops/comparison.h"
#include "ops/curves.h"
#include "ops/pieces.h"
#include "ops/powers.h"

// The pieces of the spline for exp are one polynomial, each with its own factor. Two holders
// instead read the exponential of each whole number from a table, take a row's maximum of whole
// parts alone, and zero what is too small to count with one comparison.

namespace tercet::ops {
namespace {

/// At any precision, the exponential of minus 2 to this power is left out.
constexpr int negligible_bits = 7;

/// Rows in which hidden elements cannot be the maximum, and are negligible beside it. That holds
/// even in a row that is all hidden, since its maximum is taken of elements that are less low.
struct Lowered {
  /// For the maximum, and to take that off.
  Share contestants, elements;
};

/// The bits that hold what `lowered` makes of `width` bits at `scale`.
int lowered_width(int width, int scale) { return std::max(width, scale + negligible_bits + 2) + 2; }

/// To `width` bits, as `lowered_width` gave them.
Lowered lowered(const Share& x, const std::optional<Share>& hidden, const Shape& view, int width) {
  if (!hidden) return {x.reshape(view), x.reshape(view)};
  const Share contestants = x - (*hidden << (width - 2));
  return {contestants.reshape(view), (contestants - (*hidden << (width - 3))).reshape(view)};
}

Share maxima_of(const Context& context, const Share& rows, int width) {
  const Shape& view = rows.shape();
  return max(context, Secret{rows, 0, 0, width}, {1})
      .secret(context)
      .share.reshape({view[0], 1, view[2]});
}

/// The rows less their exact maxima, and their exponentials at `scale`.
std::pair<Secret, Share> from_maxima(const Context& context, const Secret& x,
                                     const std::optional<Share>& hidden, const Shape& view,
                                     int scale) {
  const int f = context.frac_bits, width = hidden ? lowered_width(x.width, f) : x.width;
  const auto [contestants, elements] = lowered(x.share, hidden, view, width);
  const Secret gaps{elements - maxima_of(context, contestants, width), f, f,
                    context.difference_width(width)};
  return {gaps, exp_of_negative(context, gaps.share, gaps.width, growth_of(view[1]), scale)};
}

/// The same from the maxima of their whole parts, which are narrower to compare. The largest
/// exponential of a row is then between 1/e and e.
std::pair<Secret, Share> from_whole_parts(const Context& context, const Secret& x,
                                          const std::optional<Share>& hidden, const Shape& view,
                                          const ExponentialGrid& exponential, int scale) {
  const int f = context.frac_bits;
  const int own = std::max(x.width - f + 1, growth_of(exponential.reach) + 1);
  const int width = std::min(hidden ? lowered_width(own, 0) : own, context.widest() - f);
  const Context coarse = context.in(width + 1);
  const auto [contestants, wholes] = lowered(
      resized(context, x.share, coarse, f),
      hidden ? std::optional(resized(context, *hidden, coarse)) : std::nullopt, view, width);
  const Share largest = maxima_of(coarse, contestants, width);
  const Share gaps = x.share.reshape(view) - (resized(coarse, largest, context) << f);

  const protocols::Sign counts =
      coarse.protocol.sign(wholes - (largest - whole(coarse, exponential.reach)), width + 1);
  const Narrow terms = interpolated(context, gaps, exponential.fit, scale);
  const Share kept = terms.context.protocol.select(counts, {&terms.share, 1})[0];
  return {{gaps, f, f, context.difference_width(std::max(x.width, f + 2))},
          resized(terms.context, kept, context)};
}

}  // namespace

int finest_exponential(const Context& context, std::int64_t length) {
  const int fine = fine_scale(context);
  return std::min(context.size_bits() - std::max(fine, growth_of(length)) - 2, 2 * fine);
}

Exponentials exponentials(const Context& context, const Value& x, const Shape& axes, int finest,
                          const std::optional<Share>& hidden) {
  const Shape view = around(x.shape(), axes);
  const int growth = growth_of(view[1]), room = context.widest() - (hidden ? 5 : 2);
  Secret source = fitted(context, x, room);
  if (hidden) source.width = std::min(source.width, room);  // which is assumed without the guard
  int scale = finest_exponential(context, view[1]);
  std::optional<ExponentialGrid> grid;
  if (interpolates(context)) {
    grid = exponential_grid(context.frac_bits, growth);
    scale = std::min(scale - 1, grid->fit.scale - grid->fit.grid.added_scale() - 1);
  }
  scale = std::min(scale, finest);
  const auto [gaps, terms] = grid ? from_whole_parts(context, source, hidden, view, *grid, scale)
                                  : from_maxima(context, source, hidden, view, scale);
  return {gaps, scale, terms, sum_middle(terms),
          octaves_between(context, scale - 2, scale + growth + 2)};
}

}  // namespace tercet::ops
