#include "tables/files/cells.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/require.h"
#include "base/text.h"
#include "io/columns.h"
#include "io/spelling.h"
#include "tables/types.h"
#include "tercet/encoding.h"

namespace tercet::tables {
namespace {

std::string plain_number(std::string_view cell, char mark) {
  require((mark == '.' || cell.find('.') == std::string_view::npos) &&
              io::parse_all<double>(io::respelled(cell, mark)).has_value(),
          "is not a plain number; save it with no unit or thousands separator");
  return io::respelled(cell, mark);
}

/// In units of 10^-`scale`. What a double's rounding has added to it is dropped.
std::int64_t parse_units(std::string_view cell, char mark, int scale) {
  const std::string text = plain_number(cell, mark);
  const std::size_t point = std::min(text.find('.'), text.size());
  std::string fraction = text.substr(std::min(point + 1, text.size()));
  if (fraction.find_first_not_of('0', scale) == std::string::npos) {
    fraction.resize(scale, '0');
    if (const auto exact = io::parse_all<std::int64_t>(text.substr(0, point) + fraction))
      return *exact;
  }
  const double number = io::parse_all<double>(text).value();
  const double units = number * static_cast<double>(power_of_ten(scale)),
               nearest = std::round(units);
  require(text.find('e') == std::string::npos || std::fabs(number) < 1e11,
          "has an exponent, and so may have lost digits; save it with all of them");
  require(std::fabs(units) < 0x1p53, "is too large for its type");
  require(std::fabs(units - nearest) <= std::min(std::fabs(units) * 1e-14, 1e-3),
          "has more places after the point than its type; round it, or give it another type");
  return static_cast<std::int64_t>(nearest);
}

bool parse_truth(std::string_view cell) {
  constexpr std::array<std::string_view, 14> words{
      "false", "true", "no", "yes", "f", "t", "n", "y", "0", "1", "0.0", "1.0", "0,0", "1,0"};
  const auto* found = std::ranges::find(words, lower_case(cell));
  require(found != words.end(), "is not true or false, yes or no, or 1 or 0");
  return (found - words.begin()) % 2 == 1;
}

std::string parse_text(std::string_view cell, int length) {
  std::string text = io::composed_text_of(cell);
  require(std::ssize(text) <= length,
          "has more than the {} bytes of its type; give it a longer one", length);
  return text;
}

class ColumnParser {
 public:
  ColumnParser(const Field& field, const Spelling& spelling) : field_(field), spelling_(spelling) {
    for (std::int64_t code = 0; const std::string& name : type_.categories) {
      codes_[name] = code;
      const auto [entry, is_new] = codes_by_likeness_.emplace(lower_case(name), code++);
      if (!is_new) entry->second = -1;
    }
  }

  /// Some date must show the order, except for those with points.
  void find_date_order(const std::vector<io::Row>& rows, std::size_t place) {
    if (spelling_.date_order || (type_.kind != Kind::date && type_.kind != Kind::time)) return;
    std::size_t unclear_line = 0;
    for (const io::Row& row : rows) {
      const std::string_view cell = row.cells[place];
      const auto by_day = io::parse_time(cell, io::DateOrder::day_first);
      const auto by_month = io::parse_time(cell, io::DateOrder::month_first);
      if (by_day == by_month && io::parse_time(cell, {}) == by_day) continue;
      if (by_day && by_month && cell[cell.find_first_not_of(io::digits)] != '.') {
        if (by_day != by_month && unclear_line == 0) unclear_line = row.line;
        continue;
      }
      spelling_.date_order = by_day ? io::DateOrder::day_first : io::DateOrder::month_first;
      return;
    }
    require(unclear_line == 0,
            "line {}, column {} could have its day or its month first; add :day-first or "
            ":month-first to the file's name",
            unclear_line, io::listed({field_.name}));
    spelling_.date_order = io::DateOrder::day_first;
  }

  void add(std::string_view cell) {
    const bool is_present = !is_missing(cell);
    require(is_present || type_.is_nullable, R"(has no value, and its type is "not null")");
    is_present_.push_back(is_present);
    if (type_.kind == Kind::text) {
      texts_.push_back(is_present ? parse_text(cell, type_.length) : "");
    } else if (type_.kind == Kind::real) {
      reals_.push_back(is_present ? io::parse_all<double>(plain_number(cell, mark())).value() : 0);
      require(std::isfinite(reals_.back()), "is infinite");
    } else {
      wholes_.push_back(is_present ? parse_whole(cell) : 0);
      const auto number = static_cast<double>(wholes_.back());
      if (is_present && (number < type_.low || number > type_.high))
        refuse("is outside its type, {}; give it a wider one", type_.to_string());
    }
  }

  ClearColumn finish() const {
    const Shape shape{std::ssize(is_present_)};
    return {field_,
            type_.kind == Kind::text   ? array_of_texts(shape, texts_)
            : type_.kind == Kind::real ? Array(shape, reals_)
                                       : Array(shape, wholes_),
            Array(shape, is_present_)};
  }

 private:
  char mark() const { return spelling_.decimal_mark.value(); }

  bool is_missing(std::string_view cell) const {
    if (cell.empty() || !io::is_missing_marker(cell)) return cell.empty();
    if (type_.kind != Kind::text) return !codes_by_likeness_.contains(lower_case(cell));
    if (is_quoted(cell) || !type_.is_nullable) return false;
    require(spelling_.is_na_missing.has_value(),
            "could be a text, or stand for a missing one, as NA does; add :na-missing or :na-text "
            "to the file's name");
    return spelling_.is_na_missing == true;
  }

  std::int64_t parse_category(std::string_view cell) const {
    const std::string text = parse_text(cell, longest_text);
    if (const auto exact = codes_.find(text); exact != codes_.end()) return exact->second;
    const auto alike = codes_by_likeness_.find(lower_case(text));
    require(alike != codes_by_likeness_.end() && alike->second >= 0,
            "is not among the categories {}; add it to them", io::listed(type_.categories));
    return alike->second;
  }

  std::int64_t parse_whole(std::string_view cell) const {
    if (type_.kind == Kind::boolean) return parse_truth(cell) ? 1 : 0;
    if (type_.kind == Kind::category) return parse_category(cell);
    if (is_number(type_) || (type_.kind == Kind::days && io::is_number(cell)))
      return parse_units(cell, mark(), type_.scale);
    const bool is_span = type_.kind == Kind::days || type_.kind == Kind::duration;
    const std::optional<std::int64_t> time =
        is_span ? io::parse_duration(cell) : io::parse_time(cell, spelling_.date_order);
    require(time.has_value(), "is not {}",
            is_span ? "a duration such as 2 days 03:04:05"
                    : "a date such as 2024-01-31, with four digits for its year, and in the order "
                      "of the column's other dates");
    if (type_.kind == Kind::time || type_.kind == Kind::duration) return time.value();
    require(time.value() % microseconds_of_a_day == 0,
            "has a time of day; give its column the type {}", is_span ? "duration" : "time");
    return time.value() / microseconds_of_a_day;
  }

  const Field& field_;
  const ColumnType& type_ = field_.type;
  Spelling spelling_;
  /// The second is by the lower case, and has -1 where that is of several categories.
  std::map<std::string, std::int64_t> codes_, codes_by_likeness_;
  std::vector<bool> is_present_;
  std::vector<std::int64_t> wholes_;
  std::vector<double> reals_;
  std::vector<std::string> texts_;
};

}  // namespace

void Spelling::add(std::string_view word) {
  const std::string lower = lower_case(word);
  if (lower == "decimal-comma" || lower == "decimal-point") {
    decimal_mark = lower == "decimal-comma" ? ',' : '.';
  } else if (lower == "day-first" || lower == "month-first") {
    date_order = lower == "day-first" ? io::DateOrder::day_first : io::DateOrder::month_first;
  } else if (lower == "na-missing" || lower == "na-text") {
    is_na_missing = lower == "na-missing";
  } else if (lower == "header" || lower == "no-header") {
    has_header = lower == "header";
  } else {
    require(lower.starts_with("sheet="),
            "its name may be followed by :decimal-comma or :decimal-point, :day-first or "
            ":month-first, :na-missing or :na-text, :header or :no-header, and :sheet=NAME");
    sheet = word.substr(word.find('=') + 1);
  }
}

bool is_quoted(std::string_view cell) {
  return cell.data() != nullptr && *std::prev(cell.data()) == '"';
}

ClearColumn parse_column(const std::vector<io::Row>& rows, std::size_t place, const Field& field,
                         const Spelling& spelling) {
  ColumnParser parser(field, spelling);
  parser.find_date_order(rows, place);
  for (const io::Row& row : rows) try {
      parser.add(row.cells[place]);
    } catch (const Error& error) {
      refuse("line {}, column {} {}", row.line, io::listed({field.name}), error.what());
    }
  return parser.finish();
}

}  // namespace tercet::tables
