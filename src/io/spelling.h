#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

// What one cell of a table says.

namespace tercet::io {

constexpr std::string_view digits = "0123456789";

/// The cell as `from_chars` wants it.
std::string respelled(std::string_view cell, char decimal_mark);

template <class T>
std::optional<T> parse_all(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// With either decimal mark.
bool is_number(std::string_view cell);
/// What tools write in place of a missing value, such as NA.
bool is_missing_marker(std::string_view cell);
/// As in 2024-01, 2024-01-31 12:00 and 31.1.2024.
bool is_date(std::string_view cell);
/// False for what tools write in place of a missing number.
bool has_letters(std::string_view cell);
/// Text or a date that is neither a missing number nor a mistyped one.
bool is_name(std::string_view cell);

/// Some number of a table must show which it is, except for a point between commas or tabs.
class DecimalMark {
 public:
  explicit DecimalMark(char separator) : separator_(separator) {}

  void add(std::string_view cell, std::size_t line, std::size_t column);
  char find() const;

 private:
  char separator_, mark_ = 0;
  bool is_certain_ = false;
  std::string first_use_;
};

}  // namespace tercet::io
