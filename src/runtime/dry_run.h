#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "plan/evaluator.h"
#include "provider/links.h"
#include "runtime/phases.h"
#include "runtime/roster.h"
#include "tercet/plan.h"
#include "tercet/statistics.h"

namespace tercet::runtime {

/// What one instruction adds to the compute phase. A truncation counts where it is paid.
struct StepCost {
  /// The instruction's id in the plan. The last step has none: it truncates the outputs.
  int id;
  std::string operation;
  Shape shape;
  std::int64_t rounds = 0;
  /// From all roles, and the part of that which the provider sends.
  std::int64_t bytes = 0;
  std::int64_t provider_bytes = 0;
};

struct DryRun {
  /// The rounds and bytes of a real run. The seconds mean nothing.
  Statistics statistics;
  /// Each as if it ran alone, so their rounds may sum to more than those of the run.
  std::vector<StepCost> steps;
  /// For each holder, the records that the provider sends it, in order.
  std::vector<std::vector<provider::Envelope>> dealt;
  /// By sender and then receiver, the payload bytes of all three phases.
  std::vector<std::vector<std::int64_t>> link_bytes;
};

/// One role's part in a run that has no input. Only the evaluation's observers count.
using BlankRun =
    std::function<RunRecord(RoleId, protocols::Protocol&, net::Mesh&, const plan::Evaluation&)>;

/// Of a plan that is run once.
BlankRun blank_run_of(const Roster& roster, const Plan& plan, std::int64_t batch);

/// Runs the protocol's own code at every role, on blank tensors and with messages that are only a
/// size. It refuses what a real run would refuse of the plan. By default the plan is run once.
DryRun dry_run(const Roster& roster, const Plan& plan, std::int64_t batch,
               const BlankRun& run = {});

/// `DryRun::dealt` alone.
std::vector<std::vector<provider::Envelope>> dealt_in(const Roster& roster, const BlankRun& run);

}  // namespace tercet::runtime
