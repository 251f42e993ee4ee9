#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/dates.h"
#include "tercet/schema.h"

namespace tercet::tables {

using io::microseconds_of_a_day;
using Kind = ColumnType::Kind;

constexpr int longest_text = 4096;
constexpr int most_decimal_digits = 18;
constexpr std::int64_t most_categories = 1 << 16;
constexpr std::int64_t most_columns = 4096;
constexpr std::int64_t largest_capacity = std::int64_t{1} << 29;
/// A text is held as words of so many bytes, and then as the two words of its hash.
constexpr int bytes_of_a_word = 7;

/// With the widest bounds of that kind.
ColumnType type_of(Kind kind);
ColumnType category_type(std::vector<std::string> categories);

/// Bools count.
bool is_number(const ColumnType& type);
/// True if its bounds are integers that a double holds exactly.
bool is_bounded(const ColumnType& type);
double largest_size(const ColumnType& type);
std::int64_t power_of_ten(int exponent);

/// Of a text: how many words it has, and the bytes of each.
int count_words(int length);
int bytes_of_word(int length, int word);

/// From "age: integer(0, 120)".
Field parse_field(std::string_view text);
/// Refuses names that are empty or repeated, and sizes past the limits.
void require_schema(const Schema& schema);

}  // namespace tercet::tables
