#include "ops/powers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/shapes.h"
#include "ops/curves.h"
#include "ops/guard.h"
#include "ops/pieces.h"
#include "ring/arithmetic.h"

namespace tercet::ops {
namespace {

int top_of(const Context& context, const Secret& x) {
  return std::min(x.width - 1, context.size_bits());
}

/// The bits of the largest logarithm's whole part.
int log_bits(const Context& context) { return growth_of(context.size_bits()); }

/// x^(halves / 2) for negative `halves`. The smallest x, whose result would not fit, are left out.
Secret inverse_power(const Context& context, const Share& x, int scale, int top, int halves,
                     const char* complaint) {
  const int f = context.frac_bits;
  const auto result_bits = [&](int e) { return f + ((scale - e) * -halves + 1) / 2; };
  int low = 0;
  while (result_bits(low) >= context.size_bits()) ++low;
  require_domain(context, x - unit(context, low), complaint);
  const Share y = power_in(context, x, octaves_between(context, low, top), {halves, scale, f});
  return {y, f, f, result_bits(low) + 2};
}

/// 1 if x^y is positive, -1 if it is negative, and 0 if it is zero.
Share sign_of_power(const Context& context, const Secret& x, const Secret& y) {
  const Ring& ring = context.protocol.ring();
  const int f = context.frac_bits;
  const RingTensor thresholds = table_of(ring, {{0, 1}}).reshape({2});
  const auto classes = [&](const Secret& z, const std::vector<Shape>& rows) {
    return read(context, z.share, context.difference_width(z.width),
                {thresholds, table_of(ring, rows)});
  };
  const std::vector<Share> base = classes(x, {{1, 0, 0}, {0, 1, 0}});      // negative, zero
  const std::vector<Share> exponent = classes(y, {{1, 0, 0}, {0, 0, 1}});  // negative, positive

  const Share pairs = context.protocol.truncate(y.share, f + 1, Rounding::exact);
  const Share rest = y.share - (pairs << (f + 1));
  const Share odd = reached(context, rest - unit(context, f), f + 2);
  require_domain(
      context, -(times(context, base[0], rest - (odd << f)) + times(context, base[1], exponent[0])),
      "a power is out of range: a negative base needs a whole exponent, and zero one "
      "that is not negative");
  return whole(context, 1) - (times(context, base[0], odd) << 1) -
         times(context, base[1], exponent[1]);
}

/// A search in two steps takes six more rounds, which pay off from so many octaves and elements.
constexpr int fewest_grouped_octaves = 24;
constexpr std::int64_t fewest_grouped_elements = 2048;

/// Finds x's group of octaves, shifts that group to the top, and finds the octave in the leading
/// bits. Their rounding may give an x just below a power of two the octave above it.
std::vector<Share> read_octave_by_groups(const Context& context, const Share& x,
                                         const Octaves& octaves, const Table& table) {
  constexpr int kept_bits = 8;
  const Ring& ring = context.protocol.ring();
  const int count = octaves.top - octaves.low;
  const auto length = static_cast<int>(2 * std::sqrt(count));
  const auto groups = static_cast<int>(divide_up(count, length));
  std::vector<RingTensor> starts, shifters{scalar(ring, 0)}, firsts = shifters;
  for (int above = groups - 1; above >= 0; --above) {
    const int start = octaves.top - (above + 1) * length;
    starts.push_back(power_of_two(ring, std::max(start, octaves.low)));
    shifters.push_back(power_of_two(ring, above * length));
    firsts.push_back(scalar(ring, start - octaves.low + 1));
  }
  shifters.insert(shifters.end(), firsts.begin(), firsts.end());
  const std::vector<Share> group =
      read(context, x, context.difference_width(octaves.top + 1),
           {row_of(starts), row_of(shifters).reshape({2, groups + 1})});

  const int kept = std::min(kept_bits, octaves.top - length);
  const Context narrow = context.in(length + kept + 2);
  const Ring& leading_ring = narrow.protocol.ring();
  const Share leading =
      resized(context, times(context, x, group[0]), narrow, octaves.top - length - kept);
  std::vector<RingTensor> powers;
  for (int i = 1; i < length; ++i) powers.push_back(power_of_two(leading_ring, kept + i));
  const Share within = narrow.protocol.steps(leading, narrow.ring_bits(), row_of(powers),
                                             table_of(leading_ring, {Shape(length - 1, 1)}));

  const auto spare = static_cast<std::int64_t>(std::bit_ceil(count + 1U)) - count - 1;
  const Share all = context.protocol.columns(
      within.reshape(x.shape()) + resized(context, group[1], narrow),
      ring::gather(table.values, Gather(table.values.shape()).pad({0, 0}, {0, spare})));
  return rows_of(all, x.shape());
}

}  // namespace

Secret unrounded(const Context& context, const Value& x) {
  Secret source = x.secret(context);
  if (source.owed() <= source.home) return source;
  if (!source.is_product()) return settle(context, x);
  return {shifted(context, source.share, 1), source.home, source.scale - 1, source.width};
}

Octaves octaves_between(const Context& context, int low, int top) {
  top = std::max(top, low + 1);
  return {low, top, std::max(top, fine_scale(context) + 2)};
}

std::vector<Share> read_octave(const Context& context, const Share& x, const Octaves& octaves,
                               const Table& table) {
  if (interpolates(context) && octaves.top - octaves.low >= fewest_grouped_octaves &&
      x.size() >= fewest_grouped_elements) {
    return read_octave_by_groups(context, x, octaves, table);
  }
  return read(context, x, context.difference_width(octaves.top + 1), table);
}

Share of_mantissa(const Context& context, Mantissa function, const Share& x, const Octaves& octaves,
                  const std::vector<Share>& rows) {
  const int fine = fine_scale(context), scale = octaves.length - 2;
  const Share t = times(context, x, rows[0]) - rows[1];
  if (!interpolates(context)) {
    return polynomial(context, shifted(context, t, scale - fine),
                      mantissa_polynomial(function, fine, context.protocol.ring()));
  }
  const Narrow y = interpolated(context, t, mantissa_grid(function, fine, scale), fine);
  return resized(y.context, y.share, context);
}

Share power_in(const Context& context, const Share& x, const Octaves& octaves, const Power& power) {
  const Ring& ring = context.protocol.ring();
  const int fine = fine_scale(context);
  const std::vector<Share> rows =
      read_octave(context, x, octaves, power_table(octaves, power, fine, ring));
  const Share y = of_mantissa(context, static_cast<Mantissa>(power.halves), x, octaves, rows);
  return times_factor(context, y, rows[2], rows[3]);
}

Share log_in(const Context& context, const Share& x, const Octaves& octaves, int scale,
             int result_scale) {
  const Ring& ring = context.protocol.ring();
  const int fine = fine_scale(context);
  const std::vector<Share> rows =
      read_octave(context, x, octaves, log_table(octaves, scale, fine, ring));
  const Share y = of_mantissa(context, Mantissa::log, x, octaves, rows);
  return shifted(context, y + rows[2], fine - result_scale);
}

Magnitude magnitude_of(const Context& context, const Secret& x) {
  protocols::Sign sign = context.protocol.sign(x.share, x.width);
  Share size = with_sign(context, sign, x.share);
  return {std::move(size), std::move(sign), top_of(context, x)};
}

Share with_sign(const Context& context, const protocols::Sign& sign, const Share& value) {
  return (context.protocol.select(sign, {&value, 1})[0] << 1) - value;
}

Value reciprocal(const Context& context, const Value& x) {
  require_function_room(context, "a reciprocal");
  const Secret source = unrounded(context, x);
  const Magnitude magnitude = magnitude_of(context, source);
  const Secret y = inverse_power(
      context, magnitude.size, source.scale, magnitude.bits, -2,
      "a reciprocal is out of range: its argument is zero, or too small for the --frac-bits");
  return y.with(with_sign(context, magnitude.sign, y.share));
}

Value sqrt(const Context& context, const Value& x) {
  require_function_room(context, "sqrt");
  const int f = context.frac_bits;
  const Secret source = unrounded(context, x);
  const Octaves octaves = octaves_between(context, 0, top_of(context, source));
  require_domain(context, source.share, "sqrt is out of range: its argument is negative");
  return Secret{power_in(context, source.share, octaves, {1, source.scale, f}), f, f,
                f + std::max(octaves.top - source.scale + 1, 0) / 2 + 2};
}

Value rsqrt(const Context& context, const Value& x) {
  require_function_room(context, "rsqrt");
  const Secret source = unrounded(context, x);
  return inverse_power(
      context, source.share, source.scale, top_of(context, source), -1,
      "rsqrt is out of range: its argument is not positive, or too small for the --frac-bits");
}

Value log(const Context& context, const Value& x) {
  require_function_room(context, "log");
  const int f = context.frac_bits;
  const Secret source = unrounded(context, x);
  require_domain(
      context, source.share - whole(context, 1),
      "log is out of range: its argument is not positive, or too small for the --frac-bits");
  const Octaves octaves = octaves_between(context, 0, top_of(context, source));
  return Secret{log_in(context, source.share, octaves, source.scale, f), f, f,
                f + log_bits(context) + 1};
}

Value pow(const Context& context, const Value& x, const Value& y) {
  require_function_room(context, "pow");
  const int f = context.frac_bits, scale = finest_argument(context);
  const Secret base = settle(context, std::array{x, y})[0];
  const Secret exponent = fitted(context, y, context.widest() - scale - log_bits(context));
  const Magnitude magnitude = magnitude_of(context, base);
  const Share logarithm =
      log_in(context, magnitude.size, octaves_between(context, 0, magnitude.bits), f, scale);
  const Share scaled = shifted(context, times(context, logarithm, exponent.share), f);
  const Share size = exp_at(context, scaled, scale, context.ring_bits() - f);
  return Secret{times(context, size, sign_of_power(context, base, exponent)), f, f,
                context.widest()};
}

}  // namespace tercet::ops
