#include "measure/bench_report.h"

#include <fmt/core.h>

#include <array>
#include <thread>

#include "committee/handshake.h"
#include "measure/json_parts.h"
#include "measure/table.h"
#include "support/console.h"

namespace tercet::measure {
namespace {

constexpr int bench_format = 1;

std::string line_of(const std::array<std::string, 10>& cells, std::size_t title_width) {
  return fmt::format("{:<{}}  {:<8}  {:<10} {:>8} {:>11} {:>7} {:>9} {:>9} {:>8}{}\n", cells[0],
                     title_width, cells[1], cells[2], cells[3], cells[4], cells[5], cells[6],
                     cells[7], cells[8], cells[9]);
}

std::string floor_text(const Result& result) {
  if (!result.floor) return "";
  return fmt::format("  {:.1f} times the floor of {}",
                     median(result.online_seconds) / result.floor->seconds(),
                     in_time(result.floor->seconds()));
}

Json floor_json(const std::optional<Floor>& floor) {
  if (!floor) return {};
  return {{"multiplying", floor->multiplying},
          {"drawing", floor->drawing},
          {"sending", floor->sending}};
}

}  // namespace

std::string heading_line(std::size_t title_width) {
  return line_of({"Workload", "Link", "Protocol", "Online", "End to end", "Rounds", "Bytes",
                  "Memory", "Error", ""},
                 title_width);
}

std::string line_of(const Result& result, std::size_t title_width) {
  return line_of({result.title, result.link.name, result.settings.protocol,
                  in_time(median(result.online_seconds)),
                  in_time(median(result.end_to_end_seconds)), std::to_string(result.rounds),
                  command::in_bytes(result.bytes), command::in_bytes(result.peak_rss_bytes),
                  fmt::format("{:.1e}", result.accuracy.largest_error),
                  floor_text(result) + (result.accuracy.is_correct() ? "" : "  WRONG")},
                 title_width);
}

std::string json_of(std::span<const Result> results, double tolerance) {
  Json json = {{"version", bench_format},
               {"tercet", committee::program_version()},
               {"cores", std::thread::hardware_concurrency()},
               {"tolerance", tolerance}};
  for (const Result& result : results) {
    json["results"].push_back({{"workload", result.workload},
                               {"title", result.title},
                               {"protocol", result.settings.protocol},
                               {"settings", settings_json(result.settings)},
                               {"link", link_json(result.link)},
                               {"online_seconds", median(result.online_seconds)},
                               {"end_to_end_seconds", median(result.end_to_end_seconds)},
                               {"all_online_seconds", result.online_seconds},
                               {"all_end_to_end_seconds", result.end_to_end_seconds},
                               {"rounds", result.rounds},
                               {"bytes", result.bytes},
                               {"provider_bytes", result.provider_bytes},
                               {"end_to_end_bytes", result.end_to_end_bytes},
                               {"peak_rss_bytes", result.peak_rss_bytes},
                               {"largest_error", result.accuracy.largest_error},
                               {"correct", result.accuracy.is_correct()},
                               {"floor_seconds", floor_json(result.floor)},
                               {"estimated_seconds", result.estimated_seconds},
                               {"estimated_peak_memory_bytes", result.estimated_memory}});
  }
  return text_of(json);
}

}  // namespace tercet::measure
