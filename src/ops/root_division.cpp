#include "ops/root_division.h"

#include <algorithm>
#include <array>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/guard.h"
#include "ops/pieces.h"
#include "ops/powers.h"
#include "ring/arithmetic.h"

// Multiplying x by a and y by a² leaves the quotient alone. A first a brings y into the top 16 bits
// of the ring, and the leading bits then have an inverse root that is a narrow number.

namespace tercet::ops {
namespace {

/// The powers of four in one group.
constexpr int group = 8;
/// The leading bits are a number from 2^-16 to 1 at this scale.
constexpr int leading_scale = 30;
/// Their inverse root is at most 2^`group`, and has this scale and width.
constexpr int root_scale = 16, root_width = root_scale + group + 2;
/// The bits beyond a unit of the result that the scaled x keeps.
constexpr int extra_quotient_bits = 6;

/// The rows a and a² for the pieces that start at the powers of two `starts`, where a falls by
/// 2^`step` from piece to piece and ends at 1. A third row is 1. All are 0 below the first piece.
Table scaling_table(const Ring& ring, const std::vector<int>& starts, int step) {
  const auto count = static_cast<int>(starts.size());
  std::vector<RingTensor> thresholds, values;
  thresholds.reserve(count);
  for (const int start : starts) thresholds.push_back(power_of_two(ring, start));
  for (const int power : {1, 2, 0}) {
    values.push_back(scalar(ring, 0));
    for (int above = count - 1; above >= 0; --above)
      values.push_back(power_of_two(ring, power * step * above));
  }
  return {row_of(thresholds), row_of(values).reshape({3, count + 1})};
}

/// Two holders take the same step again, in 32 bits, and interpolate between 1/4 and 1.
Share interpolated_root(const Context& context, const Share& y, int dropped) {
  const Context narrow = context.in(leading_scale + 2);
  const Share leading = resized(context, y, narrow, dropped);
  std::vector<int> starts(group);
  for (int i = 0; i < group; ++i) starts[i] = leading_scale - 2 * (group - i);
  const Table all = scaling_table(narrow.protocol.ring(), starts, 1);
  const Table table{
      all.thresholds[{1, group - 1}],  // nothing is below the first piece
      ring::gather(all.values, Gather(all.values.shape()).slice(0, 0, 2).slice(1, 1, group))};
  const std::vector<Share> rows = read(narrow, leading, leading_scale + 1, table);
  const Narrow root = interpolated(narrow, times(narrow, leading, rows[1]),
                                   inverse_root_grid(leading_scale), root_scale);
  const Context scaled = context.in(root_width + 1);
  const Share whole_root =
      times(scaled, resized(root.context, root.share, scaled), resized(narrow, rows[0], scaled));
  return resized(scaled, whole_root, context);
}

/// The inverse root of the leading bits of y, which are all but `dropped`.
Share leading_root(const Context& context, const Share& y, int dropped) {
  if (interpolates(context)) return interpolated_root(context, y, dropped);
  return power_in(context, shifted(context, y, dropped),
                  octaves_between(context, leading_scale - 2 * group, leading_scale + 1),
                  {-1, leading_scale, root_scale});
}

}  // namespace

Value divide_by_root(const Context& context, const Value& x, const Value& y, int exponent) {
  const int f = context.frac_bits, pairs = context.size_bits() / 2;
  require_function_room(context, "divide_by_root");
  require_room(context, std::max(root_width + extra_quotient_bits + f + 8, 2 * leading_scale - 4),
               "divide_by_root");
  const int odd = (f - exponent) & 1, finer = pairs - (f - exponent + odd) / 2;
  require(finer >= 0 && finer <= context.size_bits(),
          "divide_by_root: an exponent of {} has no room in {}; choose a larger --ring", exponent,
          context.protocol.ring().name());
  const auto groups = static_cast<int>(divide_up(pairs, group));
  settle(context, std::array{x, y});
  const Share square = fitted(context, y, 2 * pairs + 1 - odd).share << odd;
  const Secret dividend = fitted(context, x, context.size_bits() - group * (groups - 1));

  std::vector<int> starts(groups);
  for (int i = 0; i < groups; ++i) starts[i] = std::max(2 * (pairs - group * (groups - i)), 0);
  const std::vector<Share> rows = read(context, square, context.ring_bits(),
                                       scaling_table(context.protocol.ring(), starts, group));
  if (context.guard != nullptr) context.guard->require_bits(context, rows[2]);
  context.protocol.assume_non_negative(rows[2] - whole(context, 1),
                                       "divide_by_root is out of range: y is not positive");
  const ring::Bilinear each = ring::Bilinear::elementwise();
  const std::vector<Share> scaled = context.protocol.multiply(std::array<protocols::Product, 2>{
      {{each, dividend.share, rows[0]}, {each, square, rows[1]}}});

  const int dropped = std::max(finer - extra_quotient_bits, 0);
  const Value quotient = Secret{shifted(context, scaled[0], dropped), 0, 0,
                                context.if_guarded(context.widest() - dropped)};
  const Share factor = fitted(context, quotient, context.widest() - root_width + 1).share;
  return Secret{times(context, factor, leading_root(context, scaled[1], 2 * pairs - leading_scale)),
                f, f + root_scale + finer - dropped, context.widest()};
}

}  // namespace tercet::ops
