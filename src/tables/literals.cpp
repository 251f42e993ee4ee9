#include "tables/literals.h"

#include <cmath>

#include "base/require.h"
#include "io/columns.h"
#include "tables/parts.h"
#include "tercet/encoding.h"
#include "tercet/table.h"

namespace tercet {
namespace tables {
namespace {

ClearColumn one_row(const ColumnType& type, const Array& value, bool is_present = true) {
  return {{"value", type}, value, Array({1}, std::vector{is_present})};
}

ClearColumn one_whole(const ColumnType& type, std::int64_t number) {
  return one_row(type, Array({1}, std::vector{number}));
}

/// The shortest decimal that reads as that double, if it is short.
std::optional<ClearColumn> as_decimal(double number) {
  constexpr int most_places = 9;
  for (int scale = 0; scale <= most_places; ++scale) {
    const auto factor = static_cast<double>(power_of_ten(scale));
    const double units = std::round(number * factor);
    if (!(std::fabs(units) < 0x1p52) || units / factor != number) continue;
    ColumnType type = type_of(Kind::decimal);
    type.scale = scale;
    return one_whole(type, static_cast<std::int64_t>(units));
  }
  return std::nullopt;
}

}  // namespace

bool is_missing(const ClearColumn& literal) { return !literal.is_present.to_vector<bool>().at(0); }

ClearColumn adapted(const ClearColumn& literal, const ColumnType& beside, Use use) {
  const Kind kind = literal.field.type.kind;
  if (is_missing(literal)) return one_row(beside, literal.values, false);
  if (kind == Kind::real &&
      (beside.kind == Kind::decimal || (beside.kind == Kind::integer && use == Use::comparison)))
    return as_decimal(literal.values.to_vector<double>()[0]).value_or(literal);
  if (kind == Kind::time && beside.kind == Kind::date) {
    const std::int64_t time = literal.values.to_vector<std::int64_t>()[0];
    if (time % microseconds_of_a_day == 0)
      return one_whole(type_of(Kind::date), time / microseconds_of_a_day);
  }
  if (kind != Kind::text) return literal;
  const std::string text = texts_in(literal.values)[0];
  if (beside.kind == Kind::category) return one_whole(category_type({text}), 0);
  if (beside.kind != Kind::date && beside.kind != Kind::time) return literal;
  const std::optional<std::int64_t> time = io::parse_time(text, {});
  require(time.has_value(), "{} is not a date such as 2024-01-31", io::listed({text}));
  return adapted(one_whole(type_of(Kind::time), time.value()), beside, use);
}

Column column_of(const ClearColumn& literal) {
  ColumnType type = literal.field.type;
  if (is_missing(literal)) return all_missing(type, 1);
  type.is_masked = false;
  if (type.kind == Kind::text) {
    Column text{type, {}};
    for (const Array& part : parts_of_texts(texts_in(literal.values), type.length))
      text.parts.push_back(constant(part));
    return text;
  }
  const double number = literal.values.astype(DType::float64).to_vector<double>()[0];
  require(std::isfinite(number), "a table holds no infinity; use a finite number");
  require(number >= type.low && number <= type.high, "a value is outside its type");
  if (type.kind != Kind::category) type.low = type.high = number;
  return {type, {constant(literal.values.astype(held_type(type)))}};
}

}  // namespace tables

ClearColumn literal(std::variant<std::monostate, bool, std::int64_t, double, std::string> value) {
  using namespace tables;
  if (const bool* truth = std::get_if<bool>(&value))
    return one_whole(type_of(Kind::boolean), *truth ? 1 : 0);
  if (const std::int64_t* number = std::get_if<std::int64_t>(&value))
    return one_whole(type_of(Kind::integer), *number);
  if (const std::string* text = std::get_if<std::string>(&value)) {
    const Array bytes = array_of_texts({1}, {*text});
    return one_row({.kind = Kind::text, .length = static_cast<int>(bytes.size())}, bytes);
  }
  const double* real = std::get_if<double>(&value);
  const bool is_present = real != nullptr && !std::isnan(*real);
  return one_row(type_of(Kind::real), Array({1}, std::vector{is_present ? *real : 0.0}),
                 is_present);
}

}  // namespace tercet
