#pragma once

#include <cstdint>

#include "plan/program.h"
#include "runtime/roster.h"

namespace tercet::runtime {

enum class Tensors { blank, real };

/// Refuses a program that cannot fit the memory that this process may use. On blanks, only one
/// tensor at a time must fit, so that a small machine can count the costs of a large one.
void require_memory(const Roster& roster, const plan::Program& program, std::int64_t batch,
                    Tensors tensors);

}  // namespace tercet::runtime
