#pragma once

#include "plan/program.h"

namespace tercet::plan {

/// A cheaper program with the same inputs and results. Every role derives it from the agreed plan.
Program optimize(Program program);

/// Has each matrix product read a transposed operand where it lies, so that x and its transpose
/// have one mask. A transpose that nothing else reads loses its operand, and must not be run.
Program fuse_transposes(Program program);

}  // namespace tercet::plan
