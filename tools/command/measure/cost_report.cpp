#include "measure/cost_report.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "analysis/cost/time_model.h"
#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "measure/json_parts.h"
#include "measure/table.h"
#include "plan/evaluator.h"
#include "support/console.h"

namespace tercet::measure {
namespace {

using command::in_bytes;

constexpr int cost_format = 1;

/// One way to run the plan.
struct Choice {
  const Forecast* forecast;
  Dealt dealt;
  TimeEstimate time;

  bool is_stored() const { return dealt == Dealt::stored; }
  const std::string& protocol() const { return forecast->roster.settings().protocol; }
  std::string name() const { return protocol() + (is_stored() ? ", stored" : ""); }
  std::int64_t bytes() const {
    return forecast->bytes() - (is_stored() ? forecast->provider_bytes() : 0);
  }
};

std::vector<Choice> choices_in(const CostReport& report) {
  std::vector<Choice> choices;
  for (const Forecast& forecast : report.comparison.forecasts) {
    for (const Dealt dealt : {Dealt::live, Dealt::stored}) {
      if (dealt == Dealt::stored && !forecast.can_store()) continue;
      choices.push_back({&forecast, dealt, estimate_time(forecast, report.link.shape, dealt)});
    }
  }
  return choices;
}

/// Null if no choice with that dealt keeps secrets.
const Choice* fastest(const std::vector<Choice>& choices, Dealt dealt) {
  const Choice* best = nullptr;
  for (const Choice& choice : choices) {
    if (choice.dealt != dealt || !choice.forecast->roster.protocol().is_private()) continue;
    if (best == nullptr || choice.time.seconds() < best->time.seconds()) best = &choice;
  }
  return best;
}

/// What a helper sends answers what it receives, so it is no material.
std::int64_t material_of(const Forecast& forecast) {
  if (!forecast.can_store()) return 0;
  return std::accumulate(forecast.dealt.begin(), forecast.dealt.end(), std::int64_t{0});
}

std::string needs_of(const runtime::Roster& roster) {
  const int holders = roster.settings().holders;
  switch (roster.protocol().provider) {
    case protocols::Provider::deals:
      return fmt::format("{} holders and a provider that receives nothing", holders);
    case protocols::Provider::helps:
      return fmt::format("{} holders and a helper that stays online", holders);
    case protocols::Provider::none:
      break;
  }
  return fmt::format("{} holders and no provider", holders);
}

std::string bytes_or_dash(std::int64_t bytes) { return bytes > 0 ? in_bytes(bytes) : "-"; }

std::string breakdown(const TimeEstimate& time) {
  if (time.busiest_link >= time.seconds()) return "bound by the bandwidth for dealing";
  return fmt::format("latency {}, transfer {}, processor {}", in_time(time.latency),
                     in_time(time.transfer), in_time(time.processor));
}

std::string recommendation(const std::vector<Choice>& choices) {
  std::string text;
  if (const Choice* live = fastest(choices, Dealt::live)) {
    text += fmt::format("\nRecommended: {}, about {} ({}).\n", live->protocol(),
                        in_time(live->time.seconds()), breakdown(live->time));
  }
  if (const Choice* stored = fastest(choices, Dealt::stored)) {
    text += fmt::format(
        "With material from `tercet preprocess`: {}, about {}; a holder stores up to {} a run.\n",
        stored->protocol(), in_time(stored->time.seconds()),
        in_bytes(std::ranges::max(stored->forecast->dealt)));
  }
  return text;
}

Json json_of(const TimeEstimate& time) {
  return {{"total", time.seconds()},
          {"latency", time.latency},
          {"transfer", time.transfer},
          {"processor", time.processor},
          {"busiest_link", time.busiest_link}};
}

Json layers_of(const Forecast& forecast) {
  Json layers = Json::array();
  for (std::size_t i = 0; i < forecast.steps.size(); ++i) {
    const runtime::StepCost& step = forecast.steps[i];
    layers.push_back({{"id", step.id == plan::outputs_step ? Json() : Json(step.id)},
                      {"operation", step.operation},
                      {"shape", step.shape},
                      {"rounds", step.rounds},
                      {"bytes", step.bytes},
                      {"provider_bytes", step.provider_bytes},
                      {"estimated_memory_bytes", forecast.step_memory[i]}});
  }
  return layers;
}

Json operations_of(const Forecast& forecast) {
  Json operations = Json::array();
  for (const OperationCost& kind : forecast.by_operation()) {
    operations.push_back({{"operation", kind.operation},
                          {"count", kind.count},
                          {"rounds", kind.rounds},
                          {"bytes", kind.bytes},
                          {"provider_bytes", kind.provider_bytes}});
  }
  return operations;
}

Json json_of(const Choice& live) {
  const Forecast& forecast = *live.forecast;
  const Statistics& statistics = forecast.statistics;
  Json json = {{"settings", settings_json(forecast.roster.settings())},
               {"roles", forecast.roster.names()},
               {"needs", needs_of(forecast.roster)},
               {"trust", forecast.roster.trust_statement()},
               {"rounds", statistics.compute.rounds},
               {"bytes", forecast.bytes()},
               {"provider_bytes", forecast.provider_bytes()},
               {"estimated_peak_memory_bytes", forecast.peak_memory},
               {"estimated_seconds", json_of(live.time)},
               {"stored", Json()}};
  for (const auto& [name, phase] :
       {std::pair{"input", &statistics.input}, std::pair{"compute", &statistics.compute},
        std::pair{"output", &statistics.output}}) {
    json["phases"][name] = {{"rounds", phase->rounds}, {"bytes_sent", phase->bytes_sent}};
  }
  json["operations"] = operations_of(forecast);
  json["layers"] = layers_of(forecast);
  return json;
}

Json stored_json_of(const Choice& stored) {
  Json json = {{"bytes", stored.bytes()}, {"estimated_seconds", json_of(stored.time)}};
  for (std::size_t holder = 0; holder < stored.forecast->dealt.size(); ++holder) {
    json["material_bytes"][stored.forecast->roster.names()[holder]] =
        stored.forecast->dealt[holder];
  }
  return json;
}

}  // namespace

std::string layers_text(const CostReport& report) {
  std::string text;
  for (const Forecast& forecast : report.comparison.forecasts) {
    Rows rows = {{forecast.roster.settings().protocol, "Shape", "Rounds", "Bytes", "From provider",
                  "~Memory"}};
    for (std::size_t i = 0; i < forecast.steps.size(); ++i) {
      const runtime::StepCost& step = forecast.steps[i];
      if (step.bytes == 0) continue;
      const bool is_last = step.id == plan::outputs_step;
      rows.push_back(
          {fmt::format("{:>4} {}", is_last ? "" : std::to_string(step.id), step.operation),
           is_last ? "" : to_string(step.shape), std::to_string(step.rounds), in_bytes(step.bytes),
           bytes_or_dash(step.provider_bytes), in_bytes(forecast.step_memory[i])});
    }
    if (rows.size() > 1) text += table_of(rows, 2) + '\n';
  }
  return text;
}

std::string operations_text(const CostReport& report) {
  std::string text;
  for (const Forecast& forecast : report.comparison.forecasts) {
    const std::vector<OperationCost> kinds = forecast.by_operation();
    double all = 0;
    for (const OperationCost& kind : kinds) all += static_cast<double>(kind.bytes);
    Rows rows = {{forecast.roster.settings().protocol, "Count", "Rounds", "Bytes", "Share",
                  "From provider"}};
    for (const OperationCost& kind : kinds) {
      if (kind.bytes == 0) continue;
      rows.push_back({"  " + kind.operation, std::to_string(kind.count),
                      std::to_string(kind.rounds), in_bytes(kind.bytes),
                      fmt::format("{:.0f}%", 100 * static_cast<double>(kind.bytes) / all),
                      bytes_or_dash(kind.provider_bytes)});
    }
    if (rows.size() > 1) text += table_of(rows, 1) + '\n';
  }
  return text;
}

std::string totals_text(const CostReport& report) {
  const std::vector<Choice> choices = choices_in(report);
  Rows totals = {{"Protocol", "Rounds", "Bytes", "Material", "In and out", "~Memory", "~Time"}};
  for (const Choice& choice : choices) {
    const Forecast& forecast = *choice.forecast;
    const Statistics& statistics = forecast.statistics;
    totals.push_back({choice.name(), std::to_string(statistics.compute.rounds),
                      in_bytes(choice.bytes()), bytes_or_dash(material_of(forecast)),
                      in_bytes(total_bytes(statistics.input) + total_bytes(statistics.output)),
                      in_bytes(forecast.peak_memory), in_time(choice.time.seconds())});
  }
  const bool is_guarded = choices.front().forecast->roster.settings().guard;
  std::string text = fmt::format(
      "The compute phase at batch {}{}, on {}; ~ marks an estimate.\n{}\n", report.batch,
      is_guarded ? "" : " without the guard", describe(report.link), table_of(totals, 1));
  for (const Forecast& forecast : report.comparison.forecasts) {
    text +=
        fmt::format("{} needs {}:\n  {}\n", forecast.roster.settings().protocol,
                    needs_of(forecast.roster), printable(forecast.roster.trust_statement(), 2000));
  }
  for (const auto& [protocol, reason] : report.comparison.refusals) {
    text += fmt::format("{} cannot run this plan:\n  {}\n", protocol, reason);
  }
  return text + recommendation(choices);
}

std::string json_of(const CostReport& report) {
  const std::vector<Choice> choices = choices_in(report);
  const auto best = [&](Dealt dealt) {
    const Choice* choice = fastest(choices, dealt);
    return choice != nullptr ? Json(choice->protocol()) : Json();
  };
  Json json = {{"version", cost_format},
               {"plan_sha256", report.plan_sha256},
               {"batch", report.batch},
               {"link", link_json(report.link)},
               {"recommended", best(Dealt::live)},
               {"recommended_stored", best(Dealt::stored)},
               {"refused", report.comparison.refusals}};
  for (const Choice& choice : choices) {
    Json& entry = json["protocols"][choice.protocol()];
    if (choice.is_stored()) {
      entry["stored"] = stored_json_of(choice);
    } else {
      entry = json_of(choice);
    }
  }
  return text_of(json);
}

}  // namespace tercet::measure
