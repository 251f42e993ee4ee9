#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "net/mesh.h"
#include "ops/guard.h"
#include "plan/evaluator.h"
#include "protocols/protocol.h"
#include "runtime/memory_limit.h"
#include "runtime/roster.h"
#include "runtime/tracer.h"
#include "tercet/array.h"
#include "tercet/plan.h"
#include "tercet/statistics.h"

namespace tercet::runtime {

/// One role's record of one phase.
struct PhaseRecord {
  /// On the system's monotonic clock, so that processes of one machine can be compared.
  std::chrono::steady_clock::time_point start, end;
  net::Traffic traffic;
};

/// The input, compute and output phases.
using RunRecord = std::array<PhaseRecord, 3>;

/// Adds a run to `total`, from its records by role name. The compute and input phases last from the
/// first start to the last end; the output phase begins where the compute phase ends.
void add_run(Statistics& total, const std::map<std::string, RunRecord>& records);

/// Runs and measures one role's three phases. A barrier follows the first and the last.
RunRecord run_phases(net::Mesh& mesh, const std::function<void()>& input,
                     const std::function<void()>& compute, const std::function<void()>& output);

/// It uses `guard` if the settings ask for one, which serves one run.
ops::Context context_of(const Roster& roster, protocols::Protocol& protocol, ops::Guard& guard);

/// What a run opens.
struct Opening {
  std::vector<protocols::Output> outputs;
  /// The guard's bits, if there is a guard.
  std::optional<protocols::Share> verdicts;
  /// For each holder, which of those bits is its own. Empty if there is only one.
  std::vector<std::int64_t> verdict_of = {};
};

/// The outputs, blank where this role is not a recipient. Under the guard a recipient gets its bit,
/// and each output times that bit; if it is 0, the result is nothing. No other role learns a bit,
/// and every role does the same work either way.
std::optional<std::vector<ring::RingTensor>> open(const Roster& roster,
                                                  protocols::Protocol& protocol,
                                                  const Opening& opening);

[[noreturn]] void fail_by_guard(const Roster& roster);

struct JobResult {
  NamedArrays outputs;
  RunRecord record;
};

/// One role's part in one run of a plan.
class Job {
 public:
  /// Refuses all that can be refused alone: a plan that does not suit the roster, the ring or
  /// the memory, and inputs that are missing, not this role's, of the wrong shape or type, or out
  /// of range. The message may describe this role's data, so it is not for the others.
  Job(const Roster& roster, RoleId self, Plan plan, const NamedArrays& inputs);

  /// For a run on links that carry only sizes: this role's inputs are blank too.
  static Job without_data(const Roster& roster, RoleId self, Plan plan) {
    return {roster, self, std::move(plan), Tensors::blank};
  }

  /// The batch size that this role's inputs show, if any do.
  std::optional<std::int64_t> batch() const { return batch_; }

  /// Runs all three phases, once, and ends with a barrier: if it returns, every role has finished.
  /// `batch` is what the handshake settled, and is ignored if the plan leaves none open.
  JobResult run(protocols::Protocol& protocol, net::Mesh& mesh, std::int64_t batch,
                const std::function<void(double)>& on_progress = {},
                const std::function<void(int)>& on_step = {});

  /// Has `run` log each instruction, in place of calling `on_step`.
  void trace_to(Log log) { trace_ = std::move(log); }

 private:
  Job(Roster roster, RoleId self, Plan plan, Tensors tensors);

  void require_memory(std::int64_t batch) const;

  ops::Context context_for(protocols::Protocol& protocol, ops::Guard& guard) const;
  std::vector<ops::Value> share_inputs(const ops::Context& context,
                                       const std::vector<ring::RingTensor>& encoded,
                                       std::int64_t batch) const;
  Opening compute(const ops::Context& context, std::vector<ops::Value> inputs,
                  plan::Evaluation evaluation) const;

  Roster roster_;
  RoleId self_;
  Plan plan_;
  plan::Program program_;  // after its passes
  Tensors tensors_;
  std::optional<std::int64_t> batch_;
  Log trace_;
  std::vector<ring::RingTensor> encoded_;  // for each input of the plan; blank unless it is ours
};

/// This role's side of the roster's protocol. It lasts as long as the mesh, across jobs, so that
/// its random streams never start again.
std::unique_ptr<protocols::Protocol> start_protocol(const Roster& roster, net::Mesh& mesh);

/// The same on any links. With `stored`, they need not reach the provider.
std::unique_ptr<protocols::Protocol> start_protocol(const Roster& roster,
                                                    const provider::Links& links,
                                                    provider::Material* stored = nullptr);

}  // namespace tercet::runtime
