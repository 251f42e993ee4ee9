#include "ops/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ops/guard.h"
#include "ops/lifting.h"
#include "ring/arithmetic.h"

namespace tercet::ops {
namespace {

using ring::RingTensor;

/// Shorter sums cost less than the masks of their operands.
constexpr int least_growth_to_double = 5;

template <class Combine>
Value add_or_subtract(const Context& context, const Value& x, const Value& y, Combine combine) {
  const std::vector<Secret> both = align(context, std::array{x, y}, 1);
  return Secret{combine(both[0].share, both[1].share), both[0].home, both[0].scale,
                std::min(std::max(both[0].width, both[1].width) + 1, context.ring_bits())};
}

template <class F>
Array transform(const Array& x, F map) {
  std::vector<double> values = x.to_vector<double>();
  std::ranges::transform(values, values.begin(), map);
  return {x.shape(), values};
}

bool is_whole(double number) { return number == std::trunc(number); }

RingTensor encode_factor(const Context& context, const Array& factor, int scale) {
  return encode(context, factor, scale, "a public factor");
}

/// x · m / 2^half, for |m| <= 2^half. The product would not fit the ring, so x is cut in two.
Share times_fraction(const Context& context, const Share& x, const RingTensor& m, int half) {
  const Share high = context.protocol.truncate(x, half, context.rounding);
  const Share low = x - (high << half);
  return high * m + context.protocol.truncate(low * m, half, context.rounding);
}

/// The same for a product that will lose `dropped` bits in any case. If the fraction has no more
/// bits than that, the lower part of x changes the result by less than a unit, and is left out.
Share times_fraction(const Context& context, const Share& x, const Array& fraction, int dropped) {
  const int half = context.size_bits() / 2, fewer = std::min(half, dropped);
  const auto is_short = [&](double c) { return is_whole(std::ldexp(c, fewer)); };
  if (fewer > 0 && (fewer == half || std::ranges::all_of(fraction.to_vector<double>(), is_short))) {
    return context.protocol.truncate(x, fewer, context.rounding) *
           encode_factor(context, fraction, fewer);
  }
  return times_fraction(context, x, encode_factor(context, fraction, half), half);
}

Value times_public(const Context& context, const Value& value, const Array& factor) {
  const std::vector<double> numbers = factor.to_vector<double>();
  double largest = 0;
  for (const double number : numbers) largest = std::max(largest, std::fabs(number));
  const int growth = std::ilogb(std::max(largest, 1.0)) + 1;
  if (!value.is_public()) {
    const Secret x = value.secret(context);
    const bool pays_debt = x.owed() > 0 && numbers == std::vector{std::ldexp(1.0, x.owed())};
    if (pays_debt) return Secret{x.share, x.home, x.home, std::min(x.width, context.widest())};
  }
  if (std::ranges::all_of(numbers, is_whole)) {
    const Secret x = align(context, value, growth);
    return Secret{x.share * encode_factor(context, factor, 0), x.home, x.scale,
                  context.if_guarded(x.width + growth)};
  }

  // A factor below 1 is scaled up to between 1/2 and 1, and the result's scale makes up for it.
  const Secret x = fitted(context, value, context.widest() - growth - 1);
  int exponent = 0;
  const int wanted = std::frexp(largest, &exponent) == 0.5 ? 1 - exponent : -exponent;
  const int shift = std::clamp(wanted, 0, context.size_bits() - x.owed());
  const Array scaled = transform(factor, [&](double c) { return std::ldexp(c, shift); });
  const Array whole = transform(scaled, [](double c) { return std::trunc(c); });

  const Array fraction = transform(scaled, [](double c) { return c - std::trunc(c); });
  const auto is_zero = [](const Array& part) {
    return std::ranges::count(part.to_vector<double>(), 0.0) == part.size();
  };
  const auto whole_part = [&] { return x.share * encode_factor(context, whole, 0); };
  Share result = is_zero(fraction) ? whole_part()
                                   : times_fraction(context, x.share, fraction,
                                                    x.owed() > 0 ? x.owed() + shift : 0);
  if (!is_zero(fraction) && !is_zero(whole)) result = result + whole_part();
  return Secret{result, x.home, x.scale + shift, context.if_guarded(x.width + growth + 1)};
}

/// Of settled operands, whose sums have `growth` more bits than their products.
Value lifted_product(const Context& context, const ring::Bilinear& operation, const Value& x,
                     const Value& y, int growth) {
  const Context wide = context.in(2 * context.ring_bits());
  const auto factor = [&](const Value& value) -> Value {
    if (value.is_public()) return value;
    const Secret source = fitted(context, value, (wide.size_bits() - growth) / 2);
    if (!source.remembered || growth == 0) return extended(context, source, wide);
    std::optional<Share>& share = source.remembered->extended;
    if (!share) share = extended(context, source, wide).share;
    return source.with(*share);
  };
  const Value left = factor(x), right = x.is_copy_of(y) ? left : factor(y);
  const Secret z = product(wide, operation, left, right).secret(wide);
  return as_lifted(context, Secret{z.share, 2 * z.home, z.scale, z.width});
}

}  // namespace

Value add(const Context& context, const Value& x, const Value& y) {
  return add_or_subtract(context, x, y, std::plus());
}

Value add_over(const Context& context, const Value& x, const Value& y) {
  if (!x.is_unshared() || broadcast_shapes(x.shape(), y.shape()) != x.shape())
    return add(context, x, y);
  const int width = x.secret(context).width;
  return add_or_subtract(context, x, y, [&](const Share& target, const Share& term) {
    const bool is_rescaled = !target.is_copy_of(x.secret(context).share);
    const bool is_under_test = x.secret(context).width != width;  // which has yet to read it
    return is_rescaled || is_under_test ? target + term : protocols::add_over(target, term);
  });
}

Value subtract(const Context& context, const Value& x, const Value& y) {
  return add_or_subtract(context, x, y, std::minus());
}

Value product(const Context& context, const ring::Bilinear& operation, const Value& x,
              const Value& y) {
  const std::vector<Secret> both = settle(context, std::array{x, y});
  const int home = both[0].home;
  if (home > 0) require_room(context, 2 * home + 1, "a product of numbers");
  const int growth = growth_of_sums(operation, x.shape(), y.shape());
  if (context.lifts_products &&
      width_of(context, x) + width_of(context, y) + growth > context.size_bits()) {
    return lifted_product(context, operation, x, y, growth);
  }
  const int width = context.guard != nullptr
                        ? context.guard->require_factors(context, operation, x, y)
                        : context.ring_bits();

  Share result;
  if (x.is_public() || y.is_public()) {
    const RingTensor factor = encode_factor(context, (y.is_public() ? y : x).clear(), home);
    result = both[y.is_public() ? 0 : 1].share.linear([&](const RingTensor& part) {
      const RingTensor wide = convert_signed(factor, part.ring());
      return y.is_public() ? operation(part, wide) : operation(wide, part);
    });
  } else {
    // If the guard has shown a bit to be spare, twice the product serves at one more bit of scale.
    const bool is_doubled = home > 0 && growth >= least_growth_to_double &&
                            width < context.widest() && !context.lifts_products &&
                            context.protocol.doubles_cheaply(both[0].share, both[1].share);
    const protocols::Product request{operation, both[0].share, both[1].share, is_doubled};
    result = context.protocol.multiply({&request, 1})[0];
    if (is_doubled) return Secret{result, home, 2 * home + 1, width + 1};
  }
  return Secret{result, home, 2 * home, width};
}

Value multiply(const Context& context, const Value& x, const Value& y) {
  if (y.is_public()) return times_public(context, x, y.clear());
  if (x.is_public()) return times_public(context, y, x.clear());
  return product(context, ring::Bilinear::elementwise(), x, y);
}

Value sum(const Context& context, const Value& x, const Shape& axes) {
  std::int64_t count = 1;
  for (const std::int64_t axis : axes) count *= x.shape()[axis];
  const int growth = growth_of(count);
  Secret terms = align(context, x, growth);
  Shape view = around(x.shape(), axes);
  if (!axes.empty() && axes.back() - axes.front() + 1 != std::ssize(axes)) {
    terms = axes_first(context, terms, axes).secret(context);
    view = {1, terms.share.shape()[0], terms.share.shape()[1]};
  }
  const Share total = sum_middle(terms.share.reshape(view)).reshape({view[0] * view[2]});
  return Secret{total, terms.home, terms.scale,
                std::min(terms.width + growth, context.ring_bits())};
}

Value mean(const Context& context, const Value& x, const Shape& axes) {
  double count = 1;
  for (const std::int64_t axis : axes) count *= static_cast<double>(x.shape()[axis]);
  require(count > 0, "mean: the tensor of shape {} has no elements", to_string(x.shape()));
  // Truncating first leaves the sum the whole range of the ring.
  return multiply(context, sum(context, settle(context, x), axes), Array::scalar(1 / count));
}

Value cumsum(const Context& context, const Value& x, std::int64_t axis) {
  const Shape view = around(x.shape(), {axis});
  const int growth = growth_of(view[1]);
  const Secret terms = align(context, x, growth);
  const Share sums = terms.share.reshape(view).linear(ring::running_sums);
  return Secret{sums, terms.home, terms.scale, std::min(terms.width + growth, context.ring_bits())};
}

}  // namespace tercet::ops
