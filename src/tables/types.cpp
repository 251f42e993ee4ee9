#include "tables/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "io/columns.h"
#include "io/spelling.h"

namespace tercet {
namespace tables {
namespace {

/// In the order of `Kind`.
constexpr std::array<std::string_view, 10> kind_names{
    "bool", "integer", "decimal", "real", "date", "time", "days", "duration", "text", "category"};

struct SizedInteger {
  std::string_view name;
  double low, high;
};
constexpr std::array<SizedInteger, 7> sized_integers{{{"int8", -0x1p7, 0x1p7 - 1},
                                                      {"uint8", 0, 0x1p8 - 1},
                                                      {"int16", -0x1p15, 0x1p15 - 1},
                                                      {"uint16", 0, 0x1p16 - 1},
                                                      {"int32", -0x1p31, 0x1p31 - 1},
                                                      {"uint32", 0, 0x1p32 - 1},
                                                      {"int64", -0x1p63, 0x1p63}}};

/// The years 1 and 9999.
constexpr double first_day = -719'162, last_day = 2'932'896;

std::vector<std::string> arguments_in(std::string_view text) {
  if (trimmed(text).empty()) return {};
  if (!trimmed(text).starts_with('"')) return io::parse_names(text);
  const auto list = nlohmann::json::parse(fmt::format("[{}]", text), nullptr, false);
  require(list.is_array() && std::ranges::all_of(list, &nlohmann::json::is_string),
          "put all categories in double quotes, or none");
  return list;
}

/// Two whole numbers, or one if `count` says so.
std::array<double, 2> whole_arguments(std::string_view text, int count, std::string_view example) {
  const std::size_t comma = text.find(',');
  const auto first = io::parse_all<std::int64_t>(trimmed(text.substr(0, comma)));
  const auto second = io::parse_all<std::int64_t>(trimmed(text.substr(comma + 1)));
  require(first && second && (comma == std::string_view::npos) == (count == 1), "write it like {}",
          example);
  return {static_cast<double>(*first), static_cast<double>(*second)};
}

ColumnType type_with(std::string_view name, std::string_view arguments) {
  const auto* sized = std::ranges::find(sized_integers, name, &SizedInteger::name);
  const auto* known =
      std::ranges::find(kind_names, sized != sized_integers.end() ? "integer" : name);
  require(known != kind_names.end(), "the types are {}, and integers such as int32",
          fmt::join(kind_names, ", "));
  ColumnType type = type_of(static_cast<Kind>(known - kind_names.begin()));
  if (type.kind == Kind::category) return category_type(arguments_in(arguments));
  if (type.kind == Kind::text) {
    const double length = whole_arguments(arguments, 1, "text(20), with the most bytes")[0];
    require(length >= 1 && length <= longest_text, "a text has 1 to {} bytes", longest_text);
    type.length = static_cast<int>(length);
  } else if (type.kind == Kind::decimal) {
    const auto [digits, scale] = whole_arguments(arguments, 2, "decimal(9, 2), for 1234567.89");
    require(digits >= 1 && digits <= most_decimal_digits && scale >= 0 && scale <= digits,
            "a decimal has 1 to {} digits, and no more of them after its point",
            most_decimal_digits);
    type.high = static_cast<double>(power_of_ten(static_cast<int>(digits)) - 1);
    type.low = -type.high;
    type.scale = static_cast<int>(scale);
  } else if (name == "integer" && !arguments.empty()) {
    const auto [low, high] = whole_arguments(arguments, 2, "integer(0, 120), with its bounds");
    std::tie(type.low, type.high) = std::pair(low, high);
    require(low <= high && is_bounded(type), "its bounds must rise, and be below 2^52 in size");
  } else {
    require(arguments.empty(), "{} takes nothing in brackets", name);
    if (sized != sized_integers.end())
      std::tie(type.low, type.high) = std::pair(sized->low, sized->high);
  }
  return type;
}

std::string name_with_arguments(const ColumnType& type) {
  if (type.kind == Kind::text) return fmt::format("text({})", type.length);
  if (type.kind == Kind::category) {
    const std::string list = nlohmann::json(type.categories)
                                 .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    return fmt::format("category({})", list.substr(1, list.size() - 2));
  }
  if (type.kind == Kind::decimal) {
    int digits = std::max(type.scale, 1);
    while (digits < most_decimal_digits &&
           static_cast<double>(power_of_ten(digits) - 1) < largest_size(type))
      ++digits;
    return fmt::format("decimal({}, {})", digits, type.scale);
  }
  if (type.kind != Kind::integer || !is_bounded(type))
    return std::string(kind_names.at(static_cast<std::size_t>(type.kind)));
  for (const auto& [name, low, high] : sized_integers) {
    if (low == type.low && high == type.high) return std::string(name);
  }
  return fmt::format("integer({:.0f}, {:.0f})", type.low + 0.0, type.high + 0.0);
}

}  // namespace

ColumnType type_of(Kind kind) {
  ColumnType type{.kind = kind};
  if (kind == Kind::real || kind == Kind::text) return type;
  const double high = kind == Kind::boolean ? 1
                      : kind == Kind::date  ? last_day
                      : kind == Kind::days  ? last_day - first_day
                                            : 0x1p63;
  type.low = kind == Kind::boolean ? 0 : kind == Kind::date ? first_day : -high;
  type.high = high;
  return type;
}

ColumnType category_type(std::vector<std::string> categories) {
  require(std::ssize(categories) <= most_categories &&
              std::set(categories.begin(), categories.end()).size() == categories.size(),
          "a column has at most {} categories, and each of them once", most_categories);
  const double last = std::max(static_cast<double>(categories.size()) - 1, 0.0);
  return {.kind = Kind::category, .low = 0, .high = last, .categories = std::move(categories)};
}

bool is_number(const ColumnType& type) { return type.kind <= Kind::real; }

bool is_bounded(const ColumnType& type) {
  return type.kind != Kind::real && type.kind != Kind::text && largest_size(type) < 0x1p52;
}

double largest_size(const ColumnType& type) { return std::max(-type.low, type.high); }

std::int64_t power_of_ten(int exponent) {
  require(exponent <= most_decimal_digits,
          "a decimal may have {} digits after its point; round it, or make it a real",
          most_decimal_digits);
  return exponent <= 0 ? 1 : 10 * power_of_ten(exponent - 1);
}

int count_words(int length) { return static_cast<int>(divide_up(length, bytes_of_a_word)); }

int bytes_of_word(int length, int word) {
  return std::clamp(length - word * bytes_of_a_word, 0, bytes_of_a_word);
}

Field parse_field(std::string_view text) {
  const std::size_t colon = text.substr(0, text.find("category(")).rfind(':');
  require(colon != std::string_view::npos,
          R"x({} has no type; write it like "age: integer(0, 120)" or "name: text(40)")x",
          io::listed({std::string(text)}));
  return {std::string(trimmed(text.substr(0, colon))), ColumnType::parse(text.substr(colon + 1))};
}

void require_schema(const Schema& schema) {
  require(schema.capacity >= 1 && schema.capacity <= largest_capacity,
          "a table's capacity must be from 1 to {}, not {}", largest_capacity, schema.capacity);
  require(std::ssize(schema.fields) <= most_columns, "a table may have {} columns", most_columns);
  std::set<std::string_view> names;
  for (const auto& [name, type] : schema.fields) {
    require(!name.empty(), "a column has no name");
    require(names.insert(name).second, "two columns are called {}; rename one", io::listed({name}));
  }
  if (schema.person.empty()) return;
  require(names.contains(schema.person), "the table has no column {} to tell people apart",
          io::listed({schema.person}));
  require(schema.most_rows >= 1 && schema.most_rows <= schema.capacity,
          "`most_rows` must be from 1 to the table's capacity");
}

}  // namespace tables

ColumnType ColumnType::parse(std::string_view text) try {
  const std::size_t open = std::min(text.find('('), text.size()), close = text.rfind(')');
  const bool has_arguments = open < text.size();
  require(!has_arguments || (close != std::string_view::npos && close > open),
          "its bracket is never closed");
  const std::string head = lower_case(trimmed(text.substr(0, open)));
  const std::size_t end = std::min(head.find(' '), head.size());
  const std::string tail =
      head.substr(end) + (has_arguments ? lower_case(text.substr(close + 1)) : "");
  ColumnType type = tables::type_with(head.substr(0, end),
                                      has_arguments ? text.substr(open + 1, close - open - 1) : "");
  type.is_nullable = trimmed(tail) != "not null";
  type.is_masked = trimmed(tail) == "with na";
  require(trimmed(tail).empty() || !type.is_nullable || type.is_masked,
          R"(only "not null" or "with NA" may follow it)");
  return type;
} catch (const Error& error) {
  refuse("{} is not a column's type: {}", io::listed({std::string(trimmed(text))}), error.what());
}

std::string ColumnType::to_string() const {
  return tables::name_with_arguments(*this) + (!is_nullable ? " not null"
                                               : is_masked  ? " with NA"
                                                            : "");
}

}  // namespace tercet
