#include "ops/curves.h"

#include <algorithm>
#include <array>

#include "ops/comparison.h"
#include "ops/guard.h"
#include "ops/pieces.h"
#include "ring/arithmetic.h"

// Each role fits the polynomials itself, for the ring and precision in use, in software floating
// point that gives the same numbers on every machine. Sines drop whole turns exactly, with x cut
// into two digits, before their spline.

namespace tercet::ops {
namespace {

/// No threshold of a spline is above 2 to this power.
constexpr int threshold_bits = 10;
/// In a wider ring the grid of all exponentials would have too many columns.
constexpr int widest_interpolated_exp = 256;

struct Evaluated {
  Share value;
  /// The rows that follow the coefficients.
  std::vector<Share> more;
};

Evaluated evaluate(const Context& context, const Share& x, int width, const Spline& spline,
                   const SplineFormat& format, int result_scale) {
  const int compared = context.difference_width(std::max(width, format.scale + threshold_bits + 1));
  std::vector<Share> rows = read(context, x, compared, spline.table);
  const std::vector<Share> more(rows.begin() + spline.degree + 2, rows.end());
  rows.resize(spline.degree + 2);
  const auto next_coefficient = [&] {
    Share coefficient = std::move(rows.back());
    rows.pop_back();
    return coefficient;
  };

  const Share t = x - rows[0];
  Share sum = times(context, next_coefficient(), t);
  while (rows.size() > 2)
    sum = times(context, shifted(context, sum, format.scale) + next_coefficient(), t);
  sum = sum + (next_coefficient() << format.scale);
  return {shifted(context, sum, format.coefficient_scale() + format.scale - result_scale), more};
}

SplineFormat format_at(const Context& context, int scale) {
  return {context.size_bits(), scale, context.frac_bits};
}

Evaluated evaluate(const Context& context, const Share& x, int width, Curve curve,
                   const SplineFormat& format, int result_scale) {
  const Spline spline = spline_of(curve, format, context.protocol.ring());
  return evaluate(context, x, width, spline, format, result_scale);
}

/// All in rings that just hold the values. Two comparisons of x's leading bits choose between the
/// grid and what the curve tends to on either side.
Value interpolated_activation(const Context& context, const Value& x, Curve curve) {
  const int f = context.frac_bits;
  const CurveGrid curve_grid = grid_of(curve, f);
  // A layer's result is narrowed as for a ReLU, since it will be the next layer's input.
  Context narrowing = context;
  if (!has_ramp(curve) || !x.owes()) narrowing.narrowed_bits = 0;
  const int width =
      std::min(std::max(narrowed_width(narrowing, x), f + threshold_bits), context.widest());
  if (width + x.secret(context).owed() >= context.ring_bits()) settle(context, x);
  const Secret source = x.secret(context);
  const Context narrow = context.in(width + 1);
  const Share argument = resized(context, source.share, narrow, source.owed());

  const Context coarse = context.in(width + 1 - curve_grid.grain_bits);
  const Share grains =
      resized(narrow, argument, coarse, curve_grid.grain_bits).reshape({1, argument.size()});
  const Share margins = concatenate(std::array{grains + whole(coarse, curve_grid.reach),
                                               grains - whole(coarse, curve_grid.reach + 1)},
                                    0);
  const protocols::Sign passed = coarse.protocol.sign(margins, coarse.ring_bits());

  const Narrow inside = interpolated(narrow, argument, curve_grid.fit, f);
  const Context& choosing = has_ramp(curve) ? narrow : inside.context;
  const Share middle = resized(inside.context, inside.share, choosing).reshape(grains.shape());
  const Share left = whole(choosing, curve_grid.left) << f;
  const Share right =
      has_ramp(curve) ? argument.reshape(grains.shape()) : whole(choosing, curve_grid.right) << f;
  const Share rises = concatenate(std::array{middle - left, right - middle}, 0);
  const Share taken = choosing.protocol.select(passed, {&rises, 1})[0];
  const Share y = (left + taken.rows(0, 1) + taken.rows(1, 1)).reshape(argument.shape());
  return Secret{resized(choosing, y, context), f, f, has_ramp(curve) ? width : f + 2};
}

/// One comparison of x's whole part finds where the exponential rounds to zero.
Share interpolated_exp(const Context& context, const Share& x, int scale, int width) {
  const int f = context.frac_bits;
  const ExponentialGrid exponential = unbounded_exponential_grid(scale, f, context.size_bits() - f);
  const Context coarse = context.in(
      std::min(std::max(width, scale + threshold_bits) + 1, context.ring_bits()) - scale);
  const protocols::Sign counts = coarse.protocol.sign(
      resized(context, x, coarse, scale) + whole(coarse, exponential.reach), coarse.ring_bits());
  const Share y = interpolated(context, x, exponential.fit, f).share;
  return context.protocol.select(counts, {&y, 1})[0];
}

/// x as a fraction of a turn between -1 and 1, at the scale `digit`. Both x and the turns in each
/// of its digits are cut in two, so that whole turns are dropped before anything can wrap.
Share turn_of(const Context& context, const Share& x, int digit) {
  const Ring& ring = context.protocol.ring();
  const Share high = shifted(context, x, digit + 1);
  const Share low = x - (high << (digit + 1));
  const auto of_high = turns_in(digit + 1 - context.frac_bits, digit, ring);
  const auto of_low = turns_in(-context.frac_bits, digit, ring);
  const Share turns = high * of_high[0] + low * of_low[0] +
                      shifted(context, high * of_high[1] + low * of_low[1], digit);
  return turns - (shifted(context, turns, digit) << digit);
}

}  // namespace

int finest_argument(const Context& context) {
  return std::min((context.size_bits() - 10) / 2, fine_scale(context));
}

Value activation(const Context& context, const Value& x, Curve curve) {
  require_function_room(context, "an activation function");
  if (interpolates(context)) return interpolated_activation(context, x, curve);
  const int f = context.frac_bits;
  const Secret source = settle(context, x);
  const Evaluated y =
      evaluate(context, source.share, source.width, curve, format_at(context, f), f);
  if (y.more.empty()) return Secret{y.value, f, f, f + 2};
  // Where x is large the curve adds nothing to it.
  return Secret{y.value + times(context, y.more[0], source.share), f, f,
                std::max(source.width, f + threshold_bits)};
}

Value wave(const Context& context, const Value& x, Curve curve) {
  require_function_room(context, "a sine or cosine");
  const int f = context.frac_bits, digit = context.size_bits() / 2 - 1;
  const int scale = finest_argument(context);
  const Share angle = settle(context, x).share;
  if (context.size_bits() > most_angle_bits) {
    const char* complaint = "a sine or cosine is out of range: the angle must be below 2^156 units";
    require_domain(context, unit(context, most_angle_bits) - angle, complaint);
    require_domain(context, unit(context, most_angle_bits) + angle, complaint);
  }
  const Share eighths = shifted(context, turn_of(context, angle, digit), digit - 3 - scale);
  return Secret{evaluate(context, eighths, scale + 5, curve, format_at(context, scale), f).value, f,
                f, f + 2};
}

Value exp(const Context& context, const Value& x) {
  require_function_room(context, "exp");
  const Secret source = settle(context, x);
  return Secret{exp_at(context, source.share, source.scale, source.width), source.home, source.home,
                context.widest()};
}

Share exp_at(const Context& context, const Share& x, int scale, int width) {
  SplineFormat format = format_at(context, scale);
  format.fine = fine_scale(context);
  const Spline spline = spline_of(Curve::exp, format, context.protocol.ring());
  const RingTensor& thresholds = spline.table.thresholds;
  const RingTensor last = thresholds[{thresholds.size() - 1, 1}].reshape({});
  require_domain(context, context.protocol.constant(last) - whole(context, 1) - x,
                 "an exponential or a power is out of range; scale its argument down, or choose a "
                 "larger --ring");
  if (interpolates(context) && context.ring_bits() <= widest_interpolated_exp)
    return interpolated_exp(context, x, scale, width);
  const Evaluated y = evaluate(context, x, width, spline, format, format.fine);
  return times_factor(context, y.value, y.more[0], y.more[1]);
}

Share exp_of_negative(const Context& context, const Share& x, int width, int growth,
                      int result_scale) {
  SplineFormat format = format_at(context, context.frac_bits);
  format.growth = growth;
  return evaluate(context, x, width, Curve::exp_of_negative, format, result_scale).value;
}

}  // namespace tercet::ops
