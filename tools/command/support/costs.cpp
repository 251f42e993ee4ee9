#include "support/costs.h"

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "committee/session_file.h"

namespace tercet::command {
namespace {

constexpr int statistics_format = 1;

}  // namespace

// getrusage would report the parent's peak if that is higher, since it survives fork and exec.
std::int64_t peak_rss_bytes() {
  std::ifstream status("/proc/self/status");
  std::int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) break;
  }
  return kibibytes * 1024;
}

Statistics statistics_of(const CostsByRole& costs) {
  std::map<std::string, runtime::RunRecord> records;
  for (const auto& [role, cost] : costs) records[role] = cost.record;
  Statistics statistics;
  runtime::add_run(statistics, records);
  statistics.reruns = costs.begin()->second.reruns;
  return statistics;
}

std::string statistics_json(const runtime::Roster& first, const CostsByRole& costs) {
  const runtime::Roster roster = first.at_level(costs.begin()->second.level);
  const Settings& settings = roster.settings();
  const Statistics statistics = statistics_of(costs);
  const std::array phases = {std::pair{"input", &statistics.input},
                             std::pair{"compute", &statistics.compute},
                             std::pair{"output", &statistics.output}};
  nlohmann::ordered_json json = {
      {"version", statistics_format},
      {"protocol", settings.protocol},
      {"holders", settings.holders},
      {"ring_bits", settings.modulus.empty() ? settings.ring_bits : roster.ring().width()},
      {"frac_bits", settings.frac_bits},
      {"rounding", committee::name_of(settings.rounding)}};
  json["guard"] = settings.guard;
  json["range"] = runtime::name_of(settings.range);
  json["reruns"] = statistics.reruns;
  if (!settings.modulus.empty()) json["modulus"] = settings.modulus;
  for (const auto& [phase, cost] : phases) {
    json["phases"][phase] = {{"seconds", cost->seconds}, {"rounds", cost->rounds}};
  }
  for (RoleId role; role.index < std::ssize(roster.names()); ++role.index) {
    const std::string& name = roster.names()[role.index];
    if (!costs.contains(name)) continue;
    auto& entry = json["roles"][name];
    entry["kind"] = committee::name_of(committee::kind_of(roster, role));
    entry["peak_rss_bytes"] = costs.at(name).peak_rss_bytes;
    for (const auto& [phase, cost] : phases) entry["bytes_sent"][phase] = cost->bytes_sent.at(name);
  }
  return json.dump(2) + '\n';
}

}  // namespace tercet::command
