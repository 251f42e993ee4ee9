#pragma once

#include <cstdint>

#include "plan/program.h"
#include "runtime/roster.h"

// What a program asks for, from its shapes alone. So these are safe on any program, as running one
// is not, even on blanks.

namespace tercet::runtime {

/// Multiply-adds, and other work as so many of them.
double count_operations(const plan::Program& program, std::int64_t batch);

/// Of the largest tensor or table that is made on the way.
double largest_bytes(const Roster& roster, const plan::Program& program, std::int64_t batch);

}  // namespace tercet::runtime
