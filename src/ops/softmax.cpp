#include "ops/softmax.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/exponentials.h"
#include "ops/pieces.h"
#include "ops/powers.h"

namespace tercet::ops {
namespace {

/// Both kinds of softmax of one value start with the same.
Exponentials exponentials_of(const Context& context, const Value& x, const Shape& axes) {
  using Known = std::pair<Shape, Exponentials>;
  // It stands in the memo while a fiber is at this work, for which the others then wait.
  using UnderWay = std::weak_ptr<const Shape>;
  const auto is_under_way = [&] {
    const auto* mark = std::any_cast<UnderWay>(x.memo());
    return mark != nullptr && !mark->expired();
  };
  while (is_under_way()) context.protocol.fibers()->next_round();
  const auto* known = std::any_cast<Known>(x.memo());
  if (known != nullptr && known->first == axes) return known->second;
  const auto mark = std::make_shared<const Shape>();
  if (!x.is_public()) *x.memo() = UnderWay(mark);
  require_function_room(context, "softmax");
  const std::int64_t length = around(x.shape(), axes)[1];
  const int finest = finest_exponential(context, length);
  require(finest >= context.frac_bits + growth_of(length) / 2,
          "softmax: rows of {} have no room in {}; choose a larger --ring or fewer --frac-bits",
          length, context.protocol.ring().name());
  settle(context, x);
  Exponentials made = exponentials(context, x, axes, finest);
  if (!x.is_public()) *x.memo() = Known(axes, made);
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
