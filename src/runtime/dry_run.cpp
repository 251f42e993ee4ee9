#include "runtime/dry_run.h"

#include <algorithm>
#include <atomic>

#include "base/shapes.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "runtime/job.h"
#include "runtime/local_roles.h"

namespace tercet::runtime {
namespace {

/// One role's counts so far, when it has finished the instruction `id`.
struct Reading {
  int id;
  net::Traffic traffic;
};

/// All roles take the same steps, each once for every chunk of rows.
std::vector<StepCost> steps_of(const Roster& roster, const plan::Program& program,
                               std::int64_t batch,
                               const std::vector<std::vector<Reading>>& readings) {
  std::vector<StepCost> steps;
  for (int id = program.input_count; id < std::ssize(program.instructions); ++id) {
    const plan::Instruction& instruction = program.instructions[id];
    steps.push_back(
        {id, std::string(instruction.op->name), at_batch(instruction.type.dims, batch)});
  }
  steps.push_back({plan::outputs_step, "outputs", {}});

  StepCost before{};
  for (std::size_t i = 0; i < readings[0].size(); ++i) {
    StepCost now{};
    for (RoleId role; role.index < std::ssize(readings); ++role.index) {
      const net::Traffic& traffic = readings[role.index][i].traffic;
      now.rounds = std::max(now.rounds, traffic.rounds);
      now.bytes += traffic.bytes_sent;
      if (!roster.is_holder(role)) now.provider_bytes = traffic.bytes_sent;
    }
    const int id = readings[0][i].id;
    StepCost& step = id == plan::outputs_step ? steps.back() : steps[id - program.input_count];
    step.rounds += now.rounds - before.rounds;
    step.bytes += now.bytes - before.bytes;
    step.provider_bytes += now.provider_bytes - before.provider_bytes;
    before = now;
  }
  return steps;
}

enum class Steps { together, one_at_a_time };

struct Count {
  DryRun run;
  /// By role. There are none if any steps were under way together.
  std::vector<std::vector<Reading>> readings;
};

Count count(const Roster& roster, const BlankRun& run, Steps order) {
  LocalRoles roles(roster);
  DryRun result;
  result.dealt.resize(roster.settings().holders);
  result.link_bytes.assign(roles.size(), std::vector<std::int64_t>(roles.size()));
  std::vector<std::vector<Reading>> readings(roles.size());
  std::map<std::string, RunRecord> records;
  for (const std::string& name : roster.names()) records[name];

  std::atomic<bool> have_overlapped = false;
  roles.run([&](RoleId role) {
    net::Mesh& mesh = roles.mesh(role);
    const auto on_receive = [&](RoleId from, provider::Envelope envelope) {
      if (!roster.is_holder(from)) result.dealt[role.index].push_back(envelope);
      result.link_bytes[from.index][role.index] += static_cast<std::int64_t>(envelope.size);
    };
    const provider::Links links = provider::Links::sizes_only(mesh, on_receive);
    const auto on_step = [&](int id) {
      if (links.fibers()->size() > 0) have_overlapped = true;
      if (!have_overlapped) readings[role.index].push_back({id, mesh.traffic()});
    };
    const auto protocol =
        start_protocol(roster, order == Steps::together ? links : links.one_step_at_a_time());
    records.at(roster.names()[role.index]) = run(role, *protocol, mesh, {.on_step = on_step});
  });
  add_run(result.statistics, records);
  if (have_overlapped) readings.clear();
  return {std::move(result), std::move(readings)};
}

}  // namespace

BlankRun blank_run_of(const Roster& roster, const Plan& plan, std::int64_t batch) {
  return [=](RoleId role, protocols::Protocol& protocol, net::Mesh& mesh,
             const plan::Evaluation& observers) {
    return Job::without_data(roster, role, plan)
        .run(protocol, mesh, {{batch_name, batch}}, observers.on_progress, observers.on_step)
        .record;
  };
}

DryRun dry_run(const Roster& roster, const Plan& plan, std::int64_t batch, const BlankRun& run) {
  const BlankRun chosen = run ? run : blank_run_of(roster, plan, batch);
  Count whole = count(roster, chosen, Steps::together);
  if (whole.readings.empty()) whole.readings = count(roster, chosen, Steps::one_at_a_time).readings;
  whole.run.steps =
      steps_of(roster, plan::optimize(PlanAccess::program(plan)), batch, whole.readings);
  return std::move(whole.run);
}

std::vector<std::vector<provider::Envelope>> dealt_in(const Roster& roster, const BlankRun& run) {
  return count(roster, run, Steps::together).run.dealt;
}

}  // namespace tercet::runtime
