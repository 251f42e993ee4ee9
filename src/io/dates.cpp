#include "io/dates.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "base/text.h"
#include "io/spelling.h"

namespace tercet::io {
namespace {

constexpr std::int64_t microseconds_of_a_minute = 60'000'000;
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";

/// Takes the longest start of `text` that has only `allowed` characters.
std::string_view take_run(std::string_view& text, std::string_view allowed) {
  const std::string_view run = text.substr(0, text.find_first_not_of(allowed));
  text.remove_prefix(run.size());
  return run;
}

bool take_word(std::string_view& text, std::string_view word) {
  const bool is_there = text.starts_with(word);
  if (is_there) text.remove_prefix(word.size());
  return is_there;
}

/// Negative if it is none.
int number_in(std::string_view text) { return parse_all<int>(text).value_or(-1); }

/// From 1, or else 0.
int month_named(std::string_view word) {
  constexpr std::array<std::string_view, 12> names{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
  const auto* found = std::ranges::find_if(
      names, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

std::optional<std::int64_t> take_date(std::string_view& text, std::optional<DateOrder> order) {
  std::vector<std::string_view> parts;
  int month = 0;
  while (parts.size() + (month > 0 ? 1 : 0) < 3) {
    const bool is_first = parts.empty() && month == 0;
    if (take_run(text, "-/., ").empty() != is_first) return {};
    if (const std::string_view word = take_run(text, letters); !word.empty()) {
      if (month > 0) return {};
      month = month_named(word);
      if (month == 0) return {};
    } else if (const std::string_view number = take_run(text, digits);
               is_first && number.size() == 8) {
      parts = {number.substr(0, 4), number.substr(4, 2), number.substr(6)};
    } else {
      parts.push_back(number);
    }
  }
  const bool is_year_first = parts[0].size() == 4;
  if (!is_year_first && (parts.back().size() != 4 || (month == 0 && !order))) return {};
  if (!is_year_first) std::ranges::reverse(parts);
  if (month == 0 && !is_year_first && order == DateOrder::month_first)
    std::swap(parts[1], parts[2]);
  if (month == 0) month = number_in(parts[1]);
  const int year = number_in(parts[0]), day = number_in(parts.back());
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > 31) return {};
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (!date.ok()) return {};
  return std::chrono::sys_days(date).time_since_epoch().count();
}

/// H:MM, with seconds and their fraction if they are there.
std::optional<std::int64_t> take_clock(std::string_view& text) {
  const int hours = number_in(take_run(text, digits));
  const int minutes = take_word(text, ":") ? number_in(take_run(text, digits)) : -1;
  const int seconds = take_word(text, ":") ? number_in(take_run(text, digits)) : 0;
  std::string fraction(take_word(text, ".") || take_word(text, ",") ? take_run(text, digits) : "");
  fraction.resize(6, '0');
  if (hours < 0 || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 59) return {};
  return (std::int64_t{hours} * 60 + minutes) * microseconds_of_a_minute +
         std::int64_t{seconds} * 1'000'000 + number_in(fraction);
}

/// How far it is ahead of UTC.
std::optional<std::int64_t> parse_zone(std::string_view text) {
  if (text.empty() || text == "z" || text == "utc") return 0;
  const int sign = take_word(text, "+") ? 1 : take_word(text, "-") ? -1 : 0;
  std::string number(text);
  std::erase(number, ':');
  if (number.size() == 2) number += "00";
  const int clock = number.size() == 4 ? number_in(number) : -1;
  if (sign == 0 || clock < 0 || clock > 1400 || clock % 100 > 59) return {};
  return microseconds_of_a_minute * sign * (clock / 100 * 60 + clock % 100);
}

std::string format_clock(std::int64_t microseconds) {
  const std::int64_t seconds = microseconds / 1'000'000, fraction = microseconds % 1'000'000;
  return fmt::format("{:02}:{:02}:{:02}{}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                     fraction == 0 ? "" : fmt::format(".{:06}", fraction));
}

/// Whole days, and the rest, which is not negative.
std::pair<std::int64_t, std::int64_t> split_days(std::int64_t microseconds) {
  const std::int64_t days = microseconds / microseconds_of_a_day,
                     rest = microseconds % microseconds_of_a_day;
  return rest < 0 ? std::pair(days - 1, rest + microseconds_of_a_day) : std::pair(days, rest);
}

}  // namespace

std::optional<std::int64_t> parse_time(std::string_view text, std::optional<DateOrder> order) {
  constexpr std::int64_t hour = 60 * microseconds_of_a_minute;
  const std::string lower = lower_case(trimmed(text));
  text = lower;
  const std::optional<std::int64_t> days = take_date(text, order);
  if (!days) return {};
  if (text.empty()) return *days * microseconds_of_a_day;
  std::optional<std::int64_t> clock =
      take_run(text, "t, ").empty() ? std::nullopt : take_clock(text);
  if (!clock || *clock >= microseconds_of_a_day) return {};
  take_run(text, " ");
  if (const bool is_late = take_word(text, "pm"); is_late || take_word(text, "am")) {
    if (*clock >= 13 * hour) return {};
    clock = *clock % (12 * hour) + (is_late ? 12 * hour : 0);
  }
  const std::optional<std::int64_t> zone = parse_zone(trimmed(text));
  if (!zone) return {};
  return *days * microseconds_of_a_day + *clock - *zone;
}

std::optional<std::int64_t> parse_duration(std::string_view text) {
  constexpr int most_days = 10'000'000;
  std::optional<int> days = 0;
  if (text.find("day") != std::string_view::npos) {
    days = parse_all<int>(take_run(text, "-0123456789"));
    if (!take_word(text, " day")) return {};
    take_run(text, "s, +");
    if (text.empty()) text = "0:00";
  }
  const std::optional<std::int64_t> clock = take_clock(text);
  if (!days || *days > most_days || *days < -most_days || !clock || !text.empty()) return {};
  return *days * microseconds_of_a_day + *clock;
}

std::string format_date(std::int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string format_time(std::int64_t microseconds) {
  const auto [days, rest] = split_days(microseconds);
  return format_date(days) + ' ' + format_clock(rest);
}

std::string format_duration(std::int64_t microseconds) {
  const auto [days, rest] = split_days(microseconds);
  return fmt::format("{} days {}{}", days, days < 0 ? "+" : "", format_clock(rest));
}

}  // namespace tercet::io
