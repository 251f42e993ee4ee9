#include "analysis/cost/forecast.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <sstream>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "onnx/import/loading.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "runtime/memory_model.h"
#include "runtime/widening.h"

namespace tercet::measure {
namespace {

using Names = std::vector<std::string>;
using RunFor = std::function<runtime::BlankRun(const runtime::Roster&)>;

void add_once(Names& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

/// The owners of models come first, as `tercet compile` seats them.
Names people_in(const Plan& plan) {
  Names people;
  for (const Plan::Input& input : plan.inputs()) {
    if (onnx::has_model(plan, input.owner)) add_once(people, input.owner);
  }
  for (const Plan::Input& input : plan.inputs()) {
    std::istringstream owners(input.owner);  // a table for training may have several
    for (std::string owner; getline(owners, owner, '+');) add_once(people, owner);
  }
  for (const Plan::Output& output : plan.outputs()) {
    for (const std::string& recipient : output.recipients) add_once(people, recipient);
  }
  return people;
}

/// A person with a holder's default name keeps that seat, and the others take the free ones.
runtime::Roster roster_of_plan(const Plan& plan, Settings settings) {
  const Names people = people_in(plan);
  const protocols::ProtocolInfo& info = protocols::protocol_named(settings.protocol);
  const int count = static_cast<int>(people.size());
  const int seats = settings.holders > 0 ? settings.holders : info.most_holders;
  require(count <= seats, "the plan's owners and recipients ({}) need {} holders, but {} has {}",
          printable(fmt::format("{}", fmt::join(people, ", ")), 200), count, info.name, seats);
  if (settings.holders == 0) settings.holders = std::max(count, info.fewest_holders);

  Names names = runtime::Roster::with_default_names(settings).names();
  if (info.has_provider()) names.pop_back();
  const auto is_free = [&](const std::string& seat) {
    return std::ranges::count(people, seat) == 0;
  };
  for (const std::string& person : people) {
    if (std::ranges::count(names, person) == 0) *std::ranges::find_if(names, is_free) = person;
  }
  if (info.has_provider()) {
    names.emplace_back("provider");
    while (!is_free(names.back())) names.back() += '_';
  }
  return {std::move(settings), std::move(names)};
}

double multiply_adds_in(const plan::Program& program, std::int64_t batch) {
  double total = 0;
  for (const plan::Instruction& instruction : program.instructions)
    total += cost_of(program, instruction, batch).multiply_adds;
  return total;
}

/// A dry run takes time and memory for each tile of each tensor.
void require_countable(const plan::Program& program, std::int64_t batch) {
  double elements = 0;
  for (const plan::Instruction& instruction : program.instructions)
    elements += static_cast<double>(element_count(at_batch(instruction.type.dims, batch)));
  require(elements <= 0x1p36,
          "the plan's tensors have {:.2g} elements in all, and costs are counted for up to 2^36; "
          "take a smaller batch or model, and scale its figures",
          elements);
}

Forecast forecast_of(const Plan& plan, const plan::Program& program, std::int64_t batch,
                     const Settings& settings, const RunFor& run_for) {
  const runtime::Roster roster =
      runtime::roster_for(roster_of_plan(plan, settings), PlanAccess::program(plan));
  runtime::DryRun run = runtime::dry_run(roster, plan, batch, run_for ? run_for(roster) : nullptr);
  Forecast forecast{roster, run.statistics, std::move(run.steps)};
  for (const std::vector<provider::Envelope>& records : run.dealt) {
    std::size_t bytes = 0;
    for (const provider::Envelope& record : records) bytes += record.size;
    forecast.dealt.push_back(static_cast<std::int64_t>(bytes));
  }
  for (const std::vector<std::int64_t>& links : run.link_bytes) {
    const double all = std::max(std::accumulate(links.begin(), links.end(), 0.0), 1.0);
    forecast.busiest_share.push_back(static_cast<double>(std::ranges::max(links)) / all);
  }
  runtime::MemoryEstimate memory = runtime::estimate_memory(roster, program, batch);
  forecast.step_memory = std::move(memory.steps);
  forecast.peak_memory = memory.peak;
  forecast.multiply_adds = multiply_adds_in(program, batch);
  return forecast;
}

Names protocols_among(const Names& chosen) {
  Names names;
  for (const std::string& name : chosen) {
    add_once(names, std::string(protocols::protocol_named(name).name));
  }
  return names.empty() ? protocols::protocol_names(&protocols::ProtocolInfo::is_private) : names;
}

}  // namespace

std::int64_t Forecast::bytes() const { return total_bytes(statistics.compute); }

std::int64_t Forecast::provider_bytes() const {
  return roster.protocol().has_provider() ? statistics.compute.bytes_sent.at(roster.names().back())
                                          : 0;
}

std::vector<OperationCost> Forecast::by_operation() const {
  std::vector<OperationCost> kinds;
  for (const runtime::StepCost& step : steps) {
    auto kind = std::ranges::find(kinds, step.operation, &OperationCost::operation);
    if (kind == kinds.end()) kind = kinds.insert(kind, {step.operation});
    kind->count += 1;
    kind->rounds += step.rounds;
    kind->bytes += step.bytes;
    kind->provider_bytes += step.provider_bytes;
  }
  std::ranges::sort(kinds, {}, [](const OperationCost& kind) {
    return std::pair(-kind.bytes, std::string_view(kind.operation));
  });
  return kinds;
}

Comparison compare_protocols(const Plan& plan, std::int64_t batch, Settings settings,
                             const std::vector<std::string>& protocols, const RunFor& run_for) {
  const plan::Program program = plan::optimize(PlanAccess::program(plan));
  require_countable(program, batch);
  Comparison comparison;
  std::string first_refusal;
  for (const std::string& protocol : protocols_among(protocols)) {
    settings.protocol = protocol;
    try {
      comparison.forecasts.push_back(forecast_of(plan, program, batch, settings, run_for));
    } catch (const Error& error) {
      if (error.failure() != Failure::refused) throw;
      const std::string reason = error.what();
      if (first_refusal.empty()) first_refusal = reason;
      comparison.refusals[protocol] = reason.substr(0, reason.find(". These go together"));
    }
  }
  require(!comparison.forecasts.empty(), "{}", first_refusal);
  return comparison;
}

std::int64_t total_bytes(const PhaseCost& phase) {
  std::int64_t bytes = 0;
  for (const auto& [role, sent] : phase.bytes_sent) bytes += sent;
  return bytes;
}

}  // namespace tercet::measure
