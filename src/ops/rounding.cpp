#include "ops/rounding.h"

#include <algorithm>

#include "base/dtype.h"
#include "ops/guard.h"
#include "ops/logic.h"
#include "ops/pieces.h"
#include "ring/arithmetic.h"

namespace tercet::ops {
namespace {

Secret rounded_down(const Context& context, const Secret& x) {
  if (x.scale == 0) return x;
  return {context.protocol.truncate(x.share, x.scale, Rounding::exact), 0, 0,
          std::max(std::min(x.width, context.widest()) - x.scale, 2)};
}

Secret rounded_toward_zero(const Context& context, const Secret& x) {
  const Ring& ring = context.protocol.ring();
  const Share negative = whole(context, 1) - reached(context, x.share, x.width);
  const RingTensor almost_one = power_of_two(ring, x.scale) - scalar(ring, 1);
  return rounded_down(context, x.with(x.share + negative * almost_one));
}

Secret wrapped(const Context& context, const Secret& value, DType to) {
  const int bits = 8 * static_cast<int>(element_size(to));
  const bool is_signed = casts_safely(DType::int8, to);
  if (is_signed && std::min(value.width, context.widest()) <= bits) return value;
  if (bits >= context.size_bits()) {
    if (!is_signed)
      require_domain(context, value.share, "a cast is out of range: the number is negative");
    if (bits > context.size_bits() || !is_signed) return value;
  }
  const Secret x = fitted(context, value, context.widest() - 1);
  const Share lifted = is_signed ? x.share + unit(context, bits - 1) : x.share;
  const Share turns = context.protocol.truncate(lifted, bits, Rounding::exact);
  return {x.share - (turns << bits), 0, 0, bits + 1};
}

}  // namespace

Value floor(const Context& context, const Value& x) {
  const Secret source = settle(context, x);
  return Secret{rounded_down(context, source).share << source.home, source.home, source.home,
                std::max(source.width, source.home + 1)};
}

Value cast(const Context& context, const Value& x, DType from, DType to) {
  if (to == DType::boolean) return is_not_zero(context, x);
  const Secret source = settle(context, x);
  return wrapped(context, is_floating(from) ? rounded_toward_zero(context, source) : source, to);
}

}  // namespace tercet::ops
