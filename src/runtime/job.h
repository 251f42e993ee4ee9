#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/memory_limit.h"
#include "runtime/phases.h"
#include "runtime/runner.h"
#include "runtime/tracer.h"

namespace tercet::runtime {

struct JobResult {
  NamedArrays outputs;
  /// Of the last attempt.
  RunRecord record;
  /// Its `Roster::level`, and how many came before it.
  int level = 0, reruns = 0;
};

/// One role's part in one agreed run of a plan.
class Job {
 public:
  /// Refuses all that can be refused alone: a plan that does not suit the roster, the ring or
  /// the memory, and inputs that are missing, not this role's, of the wrong shape or type, or out
  /// of range. The message may describe this role's data, so it is not for the others.
  Job(Roster roster, RoleId self, Plan plan, const NamedArrays& inputs);

  /// For a run on links that carry only sizes, and for dealing: this role's inputs are blank too.
  static Job without_data(Roster roster, RoleId self, Plan plan);

  /// The open sizes that this role's inputs show.
  const Sizes& sizes() const { return sizes_; }
  /// Of the public inputs' values, which the roles must agree on. Empty if there are none.
  std::string public_digest() const;

  /// Runs all three phases, once, and ends with a barrier: if it returns, every role has finished.
  /// `sizes` are what the handshake settled. If the roster widens, the roles first tell each other
  /// which level their inputs need, and afterwards whether a recipient needs the next.
  JobResult run(protocols::Protocol& protocol, net::Mesh& mesh, const Sizes& sizes,
                const std::function<void(double)>& on_progress = {},
                const std::function<void(int)>& on_step = {});

  /// True once `run` has passed its last barrier, so that the roles are in step even if it throws.
  bool has_ended() const { return has_ended_; }

  /// Has `run` log each instruction, in place of calling `on_step`.
  void trace_to(Log log) { trace_ = std::move(log); }

 private:
  Job(Roster roster, RoleId self, Plan plan, Tensors tensors);

  void take(const Plan::Input& input, const NamedArrays& given);
  /// Makes the roster as wide as this role's inputs need, and refuses those that round to zero.
  void suit_own_inputs();
  void encode_own_inputs();
  /// Moves to the widest level that any role wants. False if that is the `level` of before.
  bool agree_on_level(net::Mesh& mesh, int level, int wanted);
  /// The outputs, or nothing if this role's verdict is 0.
  std::optional<std::vector<ring::RingTensor>> attempt(protocols::Protocol& protocol,
                                                       net::Mesh& mesh, const Sizes& sizes,
                                                       const plan::Evaluation& evaluation,
                                                       RunRecord& record);
  void check() const;
  plan::Program program_at(const Sizes& sizes) const;
  std::vector<RoleTensor> share_inputs(Runner& runner, const Sizes& sizes);

  Roster roster_;
  RoleId self_;
  Plan plan_;
  plan::Program program_;  // after its passes
  Tensors tensors_;
  bool is_modular_;
  std::vector<Recipients> recipients_;
  Sizes sizes_;
  Log trace_;
  bool has_ended_ = false;
  NamedArrays own_;  // this role's inputs, for as long as they may be encoded again
  std::map<std::string, ring::RingTensor> encoded_;
  NamedArrays public_;
};

}  // namespace tercet::runtime
