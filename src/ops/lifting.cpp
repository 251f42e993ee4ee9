#include "ops/lifting.h"

#include "ring/arithmetic.h"

namespace tercet::ops {

Context doubled(const Context& context) {
  Context wide = context.in(2 * context.ring_bits());
  wide.frac_bits *= 2;
  return wide;
}

Secret extended(const Context& context, const Secret& x, const Context& target) {
  const std::optional<RoleId> owner = x.share.owner();
  if (!owner) return x.with(context.protocol.resize(x.share, target.protocol, 0));
  const protocols::Input input{*owner,
                               convert_signed(x.share.owners_value(), target.protocol.ring())};
  return x.with(target.protocol.input({&input, 1})[0]);
}

Value lifted(const Context& context, const Value& x) {
  if (x.is_public()) return x;
  if (x.is_lifted()) {
    Secret source = x.secret(context);
    source.is_lifted = false;
    return source;
  }
  if (const Secret owing = x.secret(context); owing.owed() > owing.home) settle(context, x);
  const Secret source = extended(context, align(context, x), doubled(context));
  const int home = 2 * source.home, shift = home - source.scale;
  return Secret{source.share << shift, home, home, source.width + shift};
}

Value as_lifted(const Context& context, const Value& x) {
  if (x.is_public()) return x;
  Secret marked = x.secret(context);
  marked.is_lifted = true;
  return marked;
}

Value lowered(const Context& context, const Value& x) {
  if (!x.is_lifted()) return x;
  const Context wide = context.in(2 * context.ring_bits());
  const Secret source = x.secret(context);
  const Value owing = Secret{source.share, source.home / 2, source.scale, source.width};
  constexpr int headroom = 3;  // for the rounding, and to spare the next sums a check
  fitted(wide, owing, context.widest() - headroom + source.scale - source.home / 2);
  const Secret result = settle(wide, owing);
  return result.with(wide.protocol.resize(result.share, context.protocol, 0));
}

}  // namespace tercet::ops
