#pragma once

#include <map>
#include <string>

#include "commands.h"
#include "party/training/step.h"
#include "support/input_files.h"
#include "support/named_values.h"

// What the options of `tercet party` mean for a plan.

namespace tercet::command {

/// The files of one role, by the plan's names.
struct PartyFiles {
  InputFiles inputs;
  NamedValues outputs;
};

/// Refuses options that do not suit the plan or the role, and files that cannot be written.
PartyFiles files_of(const PartyArguments& arguments, const Plan& plan);

/// The inputs that `role` reads from those files. A table has an open number of rows.
std::vector<Plan::Input> inputs_in_files(const Plan& plan, const std::string& role);

/// Its `on_step` is left empty.
Schedule schedule_of(const TrainingArguments& arguments);

}  // namespace tercet::command
