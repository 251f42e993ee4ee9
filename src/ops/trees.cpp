#include "ops/trees.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/require.h"
#include "ops/pieces.h"
#include "ring/arithmetic.h"

namespace tercet::ops {

// The size is shifted up until its leading bit is at a known place, by half as much in each step.
Value float32_order(const Context& context, const Value& x) {
  constexpr int mantissa_bits = 23, exponent_bias = 127, order_width = 33;
  require_room(context, order_width, "the order of a float32");
  require(context.frac_bits < exponent_bias - 1,
          "the order of a float32 needs fewer than {} --frac-bits", exponent_bias - 1);
  protocols::Protocol& protocol = context.protocol;
  settle(context, x);
  const Secret source =
      fitted(context, x, std::min(context.widest() - 1, context.frac_bits + exponent_bias));
  const int top = std::clamp(source.width, mantissa_bits + 3, context.widest() - 1) - 2;
  const auto with_sign = [&, sign = protocol.sign(source.share, top + 2)](const Share& y) {
    return (protocol.select(sign, {&y, 1})[0] << 1) - y;
  };

  Share size = with_sign(source.share);
  const protocols::Sign is_not_zero = protocol.sign(size - whole(context, 1), top + 2);
  Share exponent = whole(context, top - source.scale + exponent_bias - 1);
  for (auto step = static_cast<int>(std::bit_floor(static_cast<unsigned>(top))); step > 0;
       step /= 2) {
    const protocols::Sign is_small =
        protocol.sign(unit(context, top + 1 - step) - whole(context, 1) - size, top + 3);
    const Share gain = (size << step) - size;
    size = size + protocol.select(is_small, {&gain, 1})[0];
    exponent = exponent - protocol.to_integer(is_small) * scalar(protocol.ring(), step);
  }
  const int dropped = top - mantissa_bits;
  const Share bits = (exponent << mantissa_bits) +
                     protocol.truncate(size + unit(context, dropped - 1), dropped, Rounding::exact);
  return Secret{with_sign(protocol.select(is_not_zero, {&bits, 1})[0]), 0, 0, order_width};
}

Value reached_leaves(const Context& context, const Value& margins, const Ranks& tour,
                     const Value& expected, int bits) {
  require_room(context, margin_width + 3, "a decision tree");
  const bool has_rings = context.protocol.ring().kind() == Ring::Kind::power_of_two;
  const auto in = [&](int ring_bits) { return has_rings ? context.in(ring_bits) : context; };
  const auto moved = [&](const Context& from, const Share& x, const Context& to) {
    return &from.protocol == &to.protocol ? x : resized(from, x, to);
  };
  const int width = margin_width + context.protocol.test_slack();
  const Context wide = in(width), narrow = in(bits);
  const std::int64_t nodes = margins.shape()[0], columns = margins.shape()[1];
  const std::int64_t leaves = expected.shape()[0], rows = 3 * nodes + leaves;
  const Share passed =
      moved(wide, reached(wide, moved(context, fitted(context, margins, width).share, wide), width),
            narrow);

  Share walk = concatenate(std::array{-passed, passed << 1, -passed,
                                      narrow.protocol.constant(RingTensor::zeros(
                                          narrow.protocol.ring(), {leaves, columns}))},
                           0);
  walk = narrow.protocol.reorder(walk, tour.order, Move::to_ranks);
  walk = walk.reshape({1, rows, columns}).linear(ring::running_sums).reshape({rows, columns});
  walk = narrow.protocol.reorder(walk, tour.order, Move::from_ranks).rows(3 * nodes, leaves);
  const Share limits = moved(context, expected.secret(context).share, narrow).reshape({leaves, 1});
  return Secret{moved(narrow, reached(narrow, limits - walk, bits), context), 0, 0, 2};
}

}  // namespace tercet::ops
