#pragma once

#include <cstdint>
#include <vector>

#include "plan/program.h"
#include "runtime/roster.h"

namespace tercet::runtime {

/// Resident bytes of the `tercet party` process that needs most. For each layer it adds the process
/// itself, the live tensors of one chunk, the workspace of the layer and of those that may run
/// beside it, and idle buffers. The guard's checks are counted only where shares have MACs.
/// docs/measuring.md says how close it comes.
struct MemoryEstimate {
  /// During each step of the compute phase, in the order of `DryRun::steps`.
  std::vector<std::int64_t> steps;
  /// Over the whole run, with the reading and sharing of the inputs.
  std::int64_t peak = 0;
};

/// `program` is a plan's, after its passes.
MemoryEstimate estimate_memory(const Roster& roster, const plan::Program& program,
                               std::int64_t batch);

}  // namespace tercet::runtime
