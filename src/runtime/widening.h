#pragma once

#include <string>
#include <vector>

#include "plan/program.h"
#include "runtime/roster.h"
#include "runtime/underflow.h"

// Which roster a computation starts in, if the settings leave that open, and what is said when it
// has left the last.

namespace tercet::runtime {

/// By public facts alone.
Roster roster_for(const Roster& roster, const plan::Program& program);

/// The next one if `values` are too large for `roster`, and it is the first.
Roster roster_that_holds(const Roster& roster, const Array& values);

/// For each input of `program`.
std::vector<InputUse> uses_of_inputs(const plan::Program& program);

inline const std::string no_output = "no output was opened";

/// For a recipient whose verdict is 0. If it has the `program`, the message names the functions
/// whose domains may have been left. `loss` says what came of it. Without the whole program, it may
/// still have the checks that were `asked` for.
[[noreturn]] void fail_by_guard(const Roster& roster, const plan::Program* program = nullptr,
                                const std::string& loss = no_output,
                                const plan::Program& asked = {});

}  // namespace tercet::runtime
