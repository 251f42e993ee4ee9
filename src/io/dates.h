#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Dates and times as people write them. They are held as microseconds since 1970.

namespace tercet::io {

constexpr std::int64_t microseconds_of_a_day = 86'400'000'000;

/// Of the first two numbers in 01/02/2024.
enum class DateOrder { day_first, month_first };

/// Nothing if it is no date, or if it needs an `order` that is not given. A time with a zone is
/// moved to UTC.
std::optional<std::int64_t> parse_time(std::string_view text, std::optional<DateOrder> order);
/// From "2 days 03:04:05" or "03:04:05".
std::optional<std::int64_t> parse_duration(std::string_view text);

/// "2024-01-31".
std::string format_date(std::int64_t days);
/// "2024-01-31 12:00:00".
std::string format_time(std::int64_t microseconds);
/// "2 days 03:04:05".
std::string format_duration(std::int64_t microseconds);

}  // namespace tercet::io
