#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "party/training/order.h"
#include "runtime/dry_run.h"
#include "runtime/runner.h"

namespace tercet::training {

/// What `Runner::save` gave.
using NamedShares = std::map<std::string, std::vector<ring::RingTensor>>;

/// Refuses, alone and without data, a step that these roles cannot take.
void require_suitable(const runtime::Roster& roster, const Step& step, const Schedule& schedule);

/// One role's shares of a model in training, and the steps that change them. All roles make the
/// same calls.
class Learner {
 public:
  /// What the owners bring of the step's input with that index: a state, or their rows of a batch.
  using Parts = std::function<std::vector<protocols::Input>(std::size_t)>;
  /// As `Runner::open` gives them.
  using Opened = std::optional<std::vector<ring::RingTensor>>;

  /// All references must outlive it.
  Learner(const runtime::Roster& roster, const Step& step, protocols::Protocol& protocol,
          net::Mesh& mesh);

  const plan::Program& program() const { return program_; }

  void begin(const Parts& first_states);
  /// In place of that, from what `save` gave after `done` steps.
  void restore(NamedShares shares, std::int64_t done);
  NamedShares save();
  /// Stands for what that gives after `done` steps.
  NamedShares blank_save(std::int64_t done) const;

  /// Opens the step's reports that have recipients.
  Opened take_step(const Order& order, std::int64_t number, const Parts& batch,
                   const plan::Evaluation& evaluation);
  /// Opens all outputs that have recipients, the reports with a row for each step.
  Opened finish();

 private:
  std::vector<runtime::RoleTensor> inputs_of(const Order& order, std::int64_t number,
                                             const Parts& batch);
  /// For each output: the state, or the rows of all steps so far.
  std::vector<protocols::Share> whole_outputs();
  Opened open(const std::vector<protocols::Share>& outputs, bool with_states);

  const runtime::Roster& roster_;
  const Step& step_;
  protocols::Protocol& protocol_;
  const plan::Program program_;
  runtime::Runner runner_;
  /// For each output: a state, or pieces of a report's rows.
  std::vector<std::vector<protocols::Share>> kept_;
  /// For all steps so far.
  std::optional<runtime::Verdict> verdict_;
};

/// The steps that follow `done`, up to `last`.
struct StepRange {
  std::int64_t done, last;
};

/// Those steps without data. What a step is dealt depends on its number and learning rate, and on
/// dropout's masks, but not on who owns its rows.
runtime::BlankRun blank_run_of(const runtime::Roster& roster, const Step& step,
                               const Schedule& schedule, StepRange range);

}  // namespace tercet::training
