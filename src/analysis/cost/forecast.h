#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/dry_run.h"
#include "runtime/roster.h"
#include "tercet/plan.h"

namespace tercet::measure {

/// The steps of one kind of operation, together.
struct OperationCost {
  std::string operation;
  std::int64_t count = 0;
  /// As if each step ran alone.
  std::int64_t rounds = 0;
  std::int64_t bytes = 0;
  std::int64_t provider_bytes = 0;
};

/// What a run of a plan will cost under one protocol. Rounds and bytes are counted by the
/// protocol's own code; memory is an estimate.
struct Forecast {
  runtime::Roster roster;
  Statistics statistics;
  /// The compute phase.
  std::vector<runtime::StepCost> steps;
  /// For each step, the memory of the role that needs most.
  std::vector<std::int64_t> step_memory = {};
  std::int64_t peak_memory = 0;
  /// For each holder, the bytes that the provider sends it, without framing.
  std::vector<std::int64_t> dealt = {};
  /// For each role, the part of its bytes that its busiest link carries.
  std::vector<double> busiest_share = {};
  /// In the plan's matrix products and convolutions.
  double multiply_adds = 0;

  /// From all roles in the compute phase.
  std::int64_t bytes() const;
  /// The part of `bytes` that the provider sends.
  std::int64_t provider_bytes() const;
  /// The kind that sends most comes first.
  std::vector<OperationCost> by_operation() const;
  bool can_store() const { return roster.protocol().provider == protocols::Provider::deals; }
};

struct Comparison {
  std::vector<Forecast> forecasts;
  /// By protocol, why it cannot run the plan.
  std::map<std::string, std::string> refusals;
};

/// A forecast for each of `protocols`, or else for every protocol that keeps secrets. The plan's
/// owners and recipients become holders. Refuses a plan that none of them can run. By default it is
/// run once, and otherwise as `run_for` says.
Comparison compare_protocols(
    const Plan& plan, std::int64_t batch, Settings settings,
    const std::vector<std::string>& protocols,
    const std::function<runtime::BlankRun(const runtime::Roster&)>& run_for = {});

/// From all roles.
std::int64_t total_bytes(const PhaseCost& phase);

}  // namespace tercet::measure
