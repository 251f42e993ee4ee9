#include "ops/division.h"

#include <algorithm>

#include "base/require.h"
#include "ops/guard.h"
#include "ops/pieces.h"
#include "ops/powers.h"
#include "ring/arithmetic.h"

namespace tercet::ops {
namespace {

using protocols::Product;
using ring::Bilinear;

/// 2^exponent / y for a positive y, as a power of two times a fraction from 1/2 to 1. What it
/// multiplies may fill the ring, and is cut into two digits for each of the two steps.
class Inverse {
 public:
  Inverse(const Context& context, const Magnitude& y, int exponent)
      : context_(context), digit_(context.size_bits() / 2), fine_(fine_scale(context)) {
    const Ring& ring = context.protocol.ring();
    const Octaves octaves = octaves_between(context, 0, y.bits);
    rows_ = read_octave(context, y.size, octaves,
                        shift_table(octaves, exponent, digit_, context.size_bits(), ring));
    fraction_ = of_mantissa(context, Mantissa::reciprocal, y.size, octaves, rows_);
  }

  /// The largest size that `times` takes, and -1 where y is zero.
  const Share& limit() const { return rows_[5]; }

  void take_sign(const protocols::Sign& sign) { fraction_ = with_sign(context_, sign, fraction_); }

  Share times(const Share& x) const {
    const Share high = shifted(context_, x, digit_), low = x - (high << digit_);
    const std::vector<Share> parts =
        products({{x, rows_[2]}, {high, rows_[3]}, {low, rows_[3]}, {high, rows_[4]}});
    const Share moved = parts[0] + parts[1] + shifted(context_, parts[2] + parts[3], digit_);

    const int scale = fine_ + 1;  // at which 1 / m is the fraction
    const Share upper = shifted(context_, moved, scale);
    const std::vector<Share> halves =
        products({{upper, fraction_}, {moved - (upper << scale), fraction_}});
    return halves[0] + shifted(context_, halves[1], scale);
  }

 private:
  std::vector<Share> products(const std::vector<std::pair<Share, Share>>& pairs) const {
    std::vector<Product> requests;
    requests.reserve(pairs.size());
    for (const auto& [x, y] : pairs) requests.push_back({Bilinear::elementwise(), x, y});
    return context_.protocol.multiply(requests);
  }

  const Context& context_;
  int digit_, fine_;
  std::vector<Share> rows_;
  Share fraction_;
};

/// floor(rest / y), for |rest| < 4y.
Share small_quotient(const Context& context, const Share& rest, const Share& y) {
  const RingTensor multiples = table_of(context.protocol.ring(), {{-3, -2, -1, 0, 1, 2, 3}});
  Shape column(rest.shape().size() + 1, 1);
  column[0] = multiples.size();
  const Share passed = reached(context, rest - y * multiples.reshape(column), context.ring_bits());
  return sum_middle(passed.reshape({1, multiples.size(), rest.size()})).reshape(rest.shape()) -
         whole(context, 4);
}

}  // namespace

Value divide(const Context& context, const Value& x, const Value& y) {
  require_function_room(context, "a division");
  const Secret divisor = unrounded(context, y);
  const Secret dividend = unrounded(context, x);
  const Magnitude magnitude = magnitude_of(context, divisor);
  Inverse inverse(context, magnitude, context.frac_bits - dividend.scale + divisor.scale);
  const char* complaint =
      "a quotient is out of range: the divisor is zero, or too small for the dividend; choose a "
      "larger --ring, or more --frac-bits if it was rounded to zero";
  require_domain(context, inverse.limit() - dividend.share, complaint);
  require_domain(context, inverse.limit() + dividend.share, complaint);
  inverse.take_sign(magnitude.sign);
  return Secret{inverse.times(dividend.share), divisor.home, divisor.home, context.widest()};
}

// Each pass divides what is left, and so gains nearly the fine scale in bits.
Value trunc_divide(const Context& context, const Value& x, const Value& y) {
  const int gain = fine_scale(context) - 4;
  require(gain >= 4, "dividing integers has no room in {}; choose a --ring of 24 bits or more",
          context.protocol.ring().name());
  const Secret source = fitted(context, x, context.widest() - 1);
  const Magnitude dividend = magnitude_of(context, source);
  const Magnitude divisor = magnitude_of(context, y.secret(context));
  require_domain(context, divisor.size - whole(context, 1),
                 "a quotient is out of range: the divisor is zero");
  require_domain(context, unit(context, context.size_bits() - 3) - divisor.size,
                 "a divisor is out of range; choose a larger --ring");
  const Inverse inverse(context, divisor, 0);

  Share quotient = inverse.times(shifted(context, dividend.size, 1)) << 1;
  const auto rest = [&] { return dividend.size - times(context, quotient, divisor.size); };
  for (int known = gain; known < std::max(dividend.bits + 2, 2 * gain); known += gain)
    quotient = quotient + inverse.times(rest());
  quotient = quotient + small_quotient(context, rest(), divisor.size);

  const auto one_or_minus_one = [&](const Magnitude& magnitude) {
    return (context.protocol.to_integer(magnitude.sign) << 1) - whole(context, 1);
  };
  const Share sign = times(context, one_or_minus_one(dividend), one_or_minus_one(divisor));
  return Secret{times(context, quotient, sign), 0, 0, context.difference_width(source.width)};
}

}  // namespace tercet::ops
