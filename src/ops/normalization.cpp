#include "ops/normalization.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/arithmetic.h"
#include "ops/pieces.h"
#include "ops/powers.h"
#include "ring/arithmetic.h"

// The squares are summed exactly, in a ring that is wide enough. A short row, or one under a
// modulus, is scaled to its own size first instead.

namespace tercet::ops {
namespace {

/// The rows, less their first elements if they will be centred, with room for `extra` more
/// fractional bits. A mean's rounding is then small beside the spread, and a flat row is exact.
Secret offsets_of(const Context& context, const Value& x, const Shape& view, int extra,
                  Centring centring) {
  settle(context, x);
  const Secret source = fitted(context, x, context.widest() - extra - growth_of(view[1]) - 5);
  const Share rows = source.share.reshape(view);
  return {centring == Centring::mean ? rows - gather(rows, Gather(view).slice(1, 0, 1)) : rows,
          source.home, source.scale, std::min(source.width + 1, context.widest() - extra)};
}

/// The rows as they are centred, with `extra` more fractional bits.
Secret deviations_of(const Context& context, const Secret& offsets, int extra, Centring centring) {
  const Shape view = offsets.share.shape();
  const int scale = offsets.scale + extra;
  Secret finer{offsets.share << extra, scale, scale, offsets.width + extra};
  if (centring == Centring::none) return finer;
  const Share mean = settle(context, ops::mean(context, finer, {1})).share;
  return {finer.share - mean.reshape({view[0], 1, view[2]}), scale, scale,
          context.difference_width(finer.width)};
}

/// `normalize` in a ring so wide that n times the sum of a row's squares cannot wrap, if vector
/// kernels have one. It does more for each row and less for each element, so short rows are left.
std::optional<Value> normalize_widened(const Context& context, const Secret& offsets,
                                       double epsilon, Centring centring) {
  const Shape view = offsets.share.shape();
  const std::int64_t count = view[1];
  const int f = context.frac_bits, growth = growth_of(count - 1),
            extra = 2 * std::max(4 - growth / 2, 0);
  const double floor = std::ldexp(epsilon * static_cast<double>(count * count), 2 * f + extra);
  const int low = std::ilogb(std::max(std::round(floor), 1.0));
  const int top = std::max(2 * (offsets.width - 1 + growth) + extra, low + 1) + 1;
  const int scale = offsets.width + growth + f + 3;  // of the factor
  const int bits = std::max({top, scale + growth, 2 * fine_scale(context) + 6}) + 2;
  if (context.protocol.ring().kind() != Ring::Kind::power_of_two || bits > 512 ||
      4 * count < context.ring_bits()) {
    return std::nullopt;
  }
  const Context wide = context.in(bits);
  const Ring& ring = wide.protocol.ring();
  const Share extended = resized(context, offsets.share, wide);
  const std::vector<Share> masked = wide.protocol.keep_masks(std::array{
      extended, sum_middle(extended) * scalar(ring, centring == Centring::mean ? 1 : 0)});
  const Share &d = masked[0], &sums = masked[1];

  const auto products = [&](const std::array<protocols::Product, 2>& both) {
    return wide.protocol.multiply(both);
  };
  const ring::Bilinear each = ring::Bilinear::elementwise();
  const bool is_last_axis = view[2] == 1;
  const std::vector<Share> squares = products(
      {{{is_last_axis ? ring::Bilinear::matmul({true, false}) : each, d, d}, {each, sums, sums}}});
  const Share spread = ((sum_middle(squares[0]) * scalar(ring, count) - squares[1]) << extra) +
                       wide.protocol.constant(encode(wide, Array::scalar(floor), 0, "epsilon"));
  const Share factor = power_in(wide, spread, octaves_between(wide, low, top), {-1, extra, scale});
  const Share slope = factor * scalar(ring, count);
  const int width = f + growth / 2 + 3;

  // A long row has such narrow elements that a slope with `kept` more bits than the result costs
  // less than a unit. The product then fits the usual ring.
  const int kept = context.size_bits() - f - (growth + 1) / 2 - 1, dropped = scale - f - kept;
  if (interpolates(context) && offsets.width <= kept + 1 && dropped > 0 &&
      context.ring_bits() + dropped <= bits) {
    const Share intercept = resized(wide, times(wide, sums, factor), context, dropped);
    const Share y =
        times(context, resized(wide, d, context), resized(wide, slope, context, dropped));
    return Secret{shifted(context, y - intercept, kept), f, f, width};
  }
  const std::vector<Share> parts = products({{{each, d, slope}, {each, sums, factor}}});
  return Secret{resized(wide, shifted(wide, parts[0] - parts[1], scale - f), context), f, f, width};
}

}  // namespace

Value normalize(const Context& context, const Value& x, const Shape& axes, double epsilon,
                Centring centring) {
  const char* name = centring == Centring::mean ? "layer_norm" : "rms_norm";
  require_function_room(context, name);
  if (element_count(x.shape()) == 0) return x;
  const Shape view = around(x.shape(), axes);
  const auto count = static_cast<double>(view[1]);
  const int f = context.frac_bits, size = context.size_bits(), growth = growth_of(view[1] - 1);
  const int coarse = std::min(size / 2 - 1, fine_scale(context) + growth);
  const int extra = std::min(fine_scale(context) - f, 8);
  const double least = std::ceil(std::ldexp(count * std::sqrt(epsilon), f + extra)) + 1;
  require(growth <= coarse - f / 2 - 1 && least < std::ldexp(1, size - 2),
          "{}: rows of {} with an epsilon of {} have no room in {}; choose a larger --ring "
          "or fewer --frac-bits",
          name, view[1], epsilon, context.protocol.ring().name());
  const Secret offsets = offsets_of(context, x, view, extra, centring);
  if (std::optional<Value> y = normalize_widened(context, offsets, epsilon, centring)) return *y;
  const Secret d = deviations_of(context, offsets, extra, centring);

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
