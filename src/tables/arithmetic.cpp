#include "tables/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/require.h"
#include "tercet/functions.h"

namespace tercet::tables {
namespace {

bool is_moment(const ColumnType& type) {
  return type.kind == Kind::date || type.kind == Kind::time;
}
bool is_span(const ColumnType& type) {
  return type.kind == Kind::days || type.kind == Kind::duration;
}

/// With the least and the largest of `bounds`. NaN stands for any number.
ColumnType between(ColumnType type, std::initializer_list<double> bounds) {
  const bool is_known = std::ranges::none_of(bounds, [](double x) { return std::isnan(x); });
  type.low = is_known ? std::min(bounds) : -HUGE_VAL;
  type.high = is_known ? std::max(bounds) : HUGE_VAL;
  return type;
}

Column result_of(const ColumnType& type, const Tensor& values, const Column& x, const Column& y) {
  const Mask present = both(x.present, y.present);
  return {type, {values}, present, !present};
}

Column result_of(const ColumnType& type, const Tensor& values, const Column& x) {
  return {type, {values}, x.present, !x.present};
}

/// In their common type, but each with its own bounds.
std::array<Column, 2> in_common_type(const Column& x, const Column& y) {
  const ColumnType type = common_type(x.type, y.type);
  const auto own = [&](const Column& column) {
    const double factor = factor_between(column.type, type);
    return converted(column, between(type, {column.type.low * factor, column.type.high * factor}));
  };
  return {own(x), own(y)};
}

/// The time since 1970, for a date or a time.
Column as_span(Column x) {
  if (!is_moment(x.type)) return is_span(x.type) ? x : as_number(x);
  x.type.kind = x.type.kind == Kind::date ? Kind::days : Kind::duration;
  return x;
}

Column add_or_subtract(const Column& x, const Column& y, bool subtracts) {
  const int moments = static_cast<int>(is_moment(x.type)) +
                      (subtracts ? -1 : 1) * static_cast<int>(is_moment(y.type));
  require(moments == 0 || moments == 1, "dates cannot be added to each other, or negated");
  const auto [a, b] = in_common_type(as_span(x), as_span(y));
  ColumnType type = subtracts
                        ? between(a.type, {a.type.low - b.type.high, a.type.high - b.type.low})
                        : between(a.type, {a.type.low + b.type.low, a.type.high + b.type.high});
  if (moments == 1) type.kind = type.kind == Kind::days ? Kind::date : Kind::time;
  return result_of(type, subtracts ? a.values() - b.values() : a.values() + b.values(), a, b);
}

Column extreme_of(const Column& x, const Column& y, bool is_larger) {
  require(x.type.kind < Kind::text && y.type.kind < Kind::text, "text cannot be clipped");
  const auto [a, b] = in_common_type(is_number(x.type) ? as_number(x) : x, y);
  const auto pick = [&](double p, double q) { return is_larger ? std::max(p, q) : std::min(p, q); };
  return result_of(between(a.type, {pick(a.type.low, b.type.low), pick(a.type.high, b.type.high)}),
                   (is_larger ? maximum : minimum)(a.values(), b.values()), a, b);
}

/// `x` is below `largest` in size.
Tensor floor_divided(const Tensor& x, double largest, std::int64_t divisor) {
  // In every range, a product with the reciprocal is then off by less than 1, and much cheaper.
  constexpr double largest_estimate = 0x1p28;
  const Tensor near =
      largest / static_cast<double>(divisor) < largest_estimate
          ? cast(floor(astype(x, DType::float32) * (1 / static_cast<double>(divisor))),
                 DType::int64)
          : trunc_divide(x, whole(divisor));
  const Tensor rest = x - near * divisor;
  return near + greater_equal(rest, whole(divisor)) - less(rest, whole(0));
}

/// The year and the month, by the method of Neri and Schneider.
std::array<Tensor, 2> civil_date(const Column& x) {
  require(is_moment(x.type), "only a date or a time has a year and a month");
  constexpr std::int64_t days_before_1970 = 719'468, days_of_400_years = 146'097;
  constexpr std::int64_t days_of_4_years = 1461;
  constexpr double most = 0x1p25;
  const auto split = [](const Tensor& days, std::int64_t period) {
    const Tensor quarters = days * 4 + 3, periods = floor_divided(quarters, most, period);
    return std::array{periods, floor_divided(quarters - periods * period, most, 4)};
  };
  const auto [century, day_of_century] =
      split(days_of(x).values() + days_before_1970, days_of_400_years);
  const auto [year, day_since_march] = split(day_of_century, days_of_4_years);
  const Tensor is_early = greater_equal(day_since_march, whole(306));
  return {century * 100 + year + is_early,
          floor_divided(day_since_march * 5 + 461, most, 153) - is_early * 12};
}

}  // namespace

Column as_number(const Column& x) {
  require(is_number(x.type), "this takes numbers, not a column of {}",
          x.type.to_string().substr(0, 60));
  ColumnType type = x.type;
  type.kind = std::max(type.kind, Kind::integer);
  return converted(x, type);
}

Column as_real(const Column& x) {
  const Column number = as_number(x);
  const auto factor = static_cast<double>(power_of_ten(number.type.scale));
  ColumnType type =
      between(type_of(Kind::real), {number.type.low / factor, number.type.high / factor});
  type.is_masked = x.type.is_masked;
  return converted(number, type);
}

Column sum_of(const Column& x, const Column& y) { return add_or_subtract(x, y, false); }

Column difference_of(const Column& x, const Column& y) { return add_or_subtract(x, y, true); }

Column product_of(const Column& x, const Column& y) {
  const bool is_real = x.type.kind == Kind::real || y.type.kind == Kind::real;
  // An exact factor stays an integer, so that it is not rounded.
  const Column a = as_number(x), b = as_number(y);
  ColumnType type = common_type(a.type, b.type);
  const int scale = a.type.scale + b.type.scale;
  const double unit = 1 / static_cast<double>(power_of_ten(scale)), factor = is_real ? unit : 1;
  type.scale = is_real ? 0 : scale;
  type = between(type, {a.type.low * b.type.low * factor, a.type.low * b.type.high * factor,
                        a.type.high * b.type.low * factor, a.type.high * b.type.high * factor});
  const Tensor product = a.values() * b.values();
  return result_of(type, factor == 1 ? product : product * factor, a, b);
}

Column quotient_of(const Column& x, const Column& y) {
  const Column a = as_number(x), b = as_number(y);
  const double factor = static_cast<double>(power_of_ten(b.type.scale)) /
                        static_cast<double>(power_of_ten(a.type.scale));
  ColumnType type = type_of(Kind::real);
  type.is_masked = a.type.is_masked || b.type.is_masked;
  const Tensor dividend = astype(a.values(), DType::float64);
  const bool is_constant = b.type.low == b.type.high && b.type.low != 0;
  if (b.type.low > 0 || b.type.high < 0) {
    type = between(type, {a.type.low / b.type.low * factor, a.type.low / b.type.high * factor,
                          a.type.high / b.type.low * factor, a.type.high / b.type.high * factor});
  }
  if (is_constant) return result_of(type, dividend * (factor / b.type.low), a, b);
  const Tensor quotient = divide(factor > 1 ? dividend * factor : dividend, b.values());
  return result_of(type, factor < 1 ? quotient * factor : quotient, a, b);
}

Column floor_quotient_of(const Column& x, std::int64_t divisor) {
  require(divisor > 0 && x.type.kind != Kind::real && x.type.kind < Kind::text,
          "// and % take a column of integers, and a positive integer");
  const auto size = static_cast<double>(divisor);
  return result_of(between(x.type, {std::floor(x.type.low / size), std::floor(x.type.high / size)}),
                   floor_divided(x.values(), largest_size(x.type), divisor), x);
}

Column size_of(const Column& x) {
  const Column number = is_span(x.type) ? x : as_number(x);
  return result_of(between(number.type, {0, largest_size(number.type)}), abs(number.values()), x);
}

Column smaller_of(const Column& x, const Column& y) { return extreme_of(x, y, false); }

Column larger_of(const Column& x, const Column& y) { return extreme_of(x, y, true); }

Column rounded(const Column& x, int places) {
  require(places >= 0, "round takes a number of places that is not negative");
  Column number = as_number(x);
  const bool is_real = number.type.kind == Kind::real;
  if (!is_real && places >= number.type.scale) return number;
  const std::int64_t factor = power_of_ten(is_real ? places : number.type.scale - places);
  const double ratio = is_real ? static_cast<double>(factor) : 1 / static_cast<double>(factor);
  ColumnType type = between(type_of(Kind::decimal), {std::floor(number.type.low * ratio),
                                                     std::ceil(number.type.high * ratio)});
  type.scale = places;
  type.was_real = is_real || number.type.was_real;
  type.is_masked = number.type.is_masked;

  const Tensor lifted = is_real ? number.values() * factor + 0.5 : number.values() + factor / 2;
  const Tensor up =
      is_real
          ? cast(floor(lifted), DType::int64)
          : floor_divided(lifted, largest_size(number.type) + static_cast<double>(factor), factor);
  const Tensor is_tie = equal(lifted, is_real ? floor(lifted) : up * factor);
  const Tensor is_odd = up - floor_divided(up, largest_size(type) + 1, 2) * 2;
  return result_of(type, up - only_where(is_tie, is_odd), number);
}

Column year_of(const Column& x) {
  return result_of(between(type_of(Kind::integer), {1, 9999}), civil_date(x)[0], x);
}

Column month_of(const Column& x) {
  return result_of(between(type_of(Kind::integer), {1, 12}), civil_date(x)[1], x);
}

Column days_of(const Column& x) {
  require(is_moment(x.type) || is_span(x.type), "only a date, a time or their difference has days");
  Column days = x.type.kind == Kind::date || x.type.kind == Kind::days
                    ? x
                    : floor_quotient_of(x, microseconds_of_a_day);
  days.type.kind = is_moment(x.type) ? Kind::date : Kind::integer;
  days.identifies.clear();
  return days;
}

}  // namespace tercet::tables
