#include "ops/logic.h"

#include <algorithm>
#include <array>

#include "ops/comparison.h"
#include "ops/pieces.h"
#include "ring/arithmetic.h"

namespace tercet::ops {
namespace {

Secret truth(Share bits) { return {std::move(bits), 0, 0, 2}; }

/// It may have one bit more than a value may.
Secret difference(const Context& context, const Value& x, const Value& y) {
  const std::vector<Secret> both = settle(context, std::array{x, y});
  return {both[0].share - both[1].share, both[0].home, both[0].scale,
          context.difference_width(std::max(width_of(context, x), width_of(context, y)))};
}

/// `bit`·x, for a truth value.
Share keep_if(const Context& context, const Value& bit, const Share& x) {
  if (bit.is_public()) return x * encode(context, bit.clear(), 0, "a public condition");
  return times(context, bit.secret(context).share, x);
}

Share both(const Context& context, const Value& x, const Value& y) {
  return y.is_public() ? keep_if(context, y, x.secret(context).share)
                       : keep_if(context, x, y.secret(context).share);
}

}  // namespace

Value less(const Context& context, const Value& x, const Value& y) {
  return logical_not(context, less_equal(context, y, x));
}

Value less_equal(const Context& context, const Value& x, const Value& y) {
  const Secret lead = difference(context, y, x);
  return truth(reached(context, lead.share, lead.width));
}

Value equal(const Context& context, const Value& x, const Value& y) {
  const Secret lead = difference(context, x, y);
  return truth(context.protocol.is_zero(lead.share, lead.width));
}

Value is_not_zero(const Context& context, const Value& x) {
  const Secret source = align(context, x);
  const int width = context.difference_width(source.width);
  return logical_not(context, truth(context.protocol.is_zero(source.share, width)));
}

Value logical_not(const Context& context, const Value& x) {
  return truth(whole(context, 1) - x.secret(context).share);
}

Value logical_and(const Context& context, const Value& x, const Value& y) {
  return truth(both(context, x, y));
}

Value logical_xor(const Context& context, const Value& x, const Value& y) {
  return truth(x.secret(context).share + y.secret(context).share - (both(context, x, y) << 1));
}

Value where(const Context& context, const Value& condition, const Value& x, const Value& y) {
  const Secret lead = difference(context, x, y);
  const auto encoded = [&](const Value& z) {
    return encode_constant(context, z.clear(), lead.scale);
  };
  const auto* opposite = std::any_cast<OppositeSign>(condition.memo());
  Share gain;
  if (x.is_public() && y.is_public()) {
    gain = condition.secret(context).share * (encoded(x) - encoded(y));
  } else if (opposite != nullptr && opposite->sign.shape == lead.share.shape()) {
    gain = lead.share - context.protocol.select(opposite->sign, {&lead.share, 1})[0];
  } else {
    gain = keep_if(context, condition, lead.share);
  }
  return Secret{y.secret(context).share + gain, lead.home, lead.scale,
                std::max(width_of(context, x), width_of(context, y))};
}

Value abs(const Context& context, const Value& x) {
  const Secret source = align(context, x, 1);
  return Secret{(context.protocol.relu(source.share, source.width) << 1) - source.share,
                source.home, source.scale, context.difference_width(source.width)};
}

Value sign(const Context& context, const Value& x) {
  const Secret source = align(context, x);
  const Ring& ring = context.protocol.ring();
  const Table signs{table_of(ring, {{0, 1}}).reshape({2}), table_of(ring, {{-1, 0, 1}})};
  const Share y = read(context, source.share, context.difference_width(source.width), signs)[0];
  return Secret{y << source.home, source.home, source.home, source.home + 2};
}

}  // namespace tercet::ops
