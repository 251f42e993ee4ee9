#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tercet/plan.h"

// A training step is a plan with the notes `training`, which is its version, `fractional bits` and
// `learning rate`.
//
// A public input is the `learning rate`, the `step number`, or coins with a note `chance of NAME`.
// A state is kept from step to step. Any other input is a batch of a table, whose owners are joined
// by `+`. Labels have the note `classes of NAME`, and perhaps `ignored label of NAME`. An output
// that is no state is reported at each step.
//
// Version 1 of the plan writes a public input with the owner `(everyone)`, a state without an owner
// with `(zeros)`, and no recipient as `(nobody)`.

namespace tercet::training {

inline const std::string version_note = "training";
inline const std::string step_version = "1";
inline const std::string precision_note = "fractional bits";
inline const std::string rate_note = "learning rate";
/// These are followed by an input's name.
inline const std::string classes_note = "classes of ";
inline const std::string ignored_note = "ignored label of ";
inline const std::string chance_note = "chance of ";

constexpr char owner_separator = '+';

inline const std::string rate_input = "learning rate";
inline const std::string step_input = "step number";

bool is_step(const Plan& plan);

struct Step {
  enum class Use { data, state, learning_rate, step_number, coins };

  struct Input : Plan::Input {
    Use use;
    Shape shape;
    /// Of data, in the order of their rows. Of a state, one or none.
    std::vector<std::string> owners = {};
    /// Of labels.
    std::optional<std::int64_t> classes = {}, ignored = {};
    /// Of coins.
    double chance = 0;
  };

  struct Output : Plan::Output {
    /// The input whose next value it is. Without one it is a report.
    std::optional<std::size_t> state = {};
  };

  /// Refuses a plan that is not a whole step.
  explicit Step(const Plan& source);

  Plan plan;
  int frac_bits;
  double learning_rate;
  /// The rows of each table that one step takes.
  std::int64_t batch = 0;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
};

}  // namespace tercet::training
