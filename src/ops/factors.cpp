#include "ops/factors.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/require.h"
#include "base/shapes.h"
#include "ops/guard.h"
#include "ops/pieces.h"

namespace tercet::ops {

Array factor_digits(const Array& factors) {
  const std::vector<double> numbers = factors.to_vector<double>();
  const std::int64_t count = std::ssize(numbers);
  std::vector<std::int64_t> digits(digits_of_a_factor * count);
  for (std::int64_t i = 0; i < count; ++i) {
    if (!(std::fabs(numbers[i]) < 0x1p62)) {
      refuse("the secret factor at {} is NaN, or is not below 2^62 in size",
             position_in(factors.shape(), i));
    }
    double rest = numbers[i];
    for (std::int64_t place = 0; place < digits_of_a_factor; ++place) {
      if (place == 1 + fraction_digits) rest = 1 / std::max(std::fabs(numbers[i]), 1.0);
      if (place > 0) rest = std::ldexp(rest, bits_of_a_digit);
      digits[place * count + i] = static_cast<std::int64_t>(rest);
      rest -= std::trunc(rest);
    }
  }
  Shape shape = factors.shape();
  shape.insert(shape.begin(), digits_of_a_factor);
  return {shape, digits};
}

// With x = high · 2^h + low and c = whole + first / 2^h + second / 2^2h, each product fits the
// ring. That of `low` and `second` is less than a unit, and is left out.
Value scale(const Context& context, const Value& x, const Value& digits) {
  require_room(context, 2 * bits_of_a_digit + 1, "a secret factor");
  const Share all = digits.secret(context).share;
  Shape shape = all.shape();
  shape.erase(shape.begin());
  const auto number = [&](std::int64_t start, std::int64_t count) {
    Share total = all.rows(start, 1);
    for (std::int64_t place = start + 1; place < start + count; ++place)
      total = (total << bits_of_a_digit) + all.rows(place, 1);
    return total.reshape(shape);
  };
  const Secret source = align(context, x);

  const int room = context.size_bits() - 1;
  const int places = std::min<int>(room / bits_of_a_digit, limit_digits);
  const Share limit = number(1 + fraction_digits, places) << (room - places * bits_of_a_digit);
  const char* complaint = "a product with a secret factor is out of range; choose a larger --ring";
  require_domain(context, limit - source.share, complaint);
  require_domain(context, limit + source.share, complaint);

  const int count = std::min<int>(room / 2 / bits_of_a_digit, fraction_digits / 2);
  const int half = count * bits_of_a_digit;
  const Share whole_part = number(0, 1), upper = number(0, 1 + count);
  const Share first = number(1, count), second = number(1 + count, count);
  const Share high = shifted(context, source.share, half), low = source.share - (high << half);
  const ring::Bilinear each = ring::Bilinear::elementwise();
  const std::vector<Share> parts = context.protocol.multiply(std::array<protocols::Product, 4>{
      {{each, high, upper}, {each, low, whole_part}, {each, high, second}, {each, low, first}}});
  return Secret{parts[0] + parts[1] + shifted(context, parts[2] + parts[3], half), source.home,
                source.scale, context.if_guarded(context.widest())};
}

}  // namespace tercet::ops
