#pragma once

#include "plan/program.h"

namespace tercet::plan {

/// A cheaper program with the same inputs and results. Every role derives it from the agreed plan.
Program optimize(Program program);

/// Its first pass, after which every value still has the instruction that its model gave it. The
/// two commute, and pooling first leaves fewer elements to truncate and to compare with zero.
Program pool_before_relu(Program program);

/// Has each matrix product read a transposed operand where it lies, so that x and its transpose
/// have one mask. A transpose that nothing else reads loses its operand.
Program fuse_transposes(Program program);

/// With numbers for the open sizes that `sizes` names.
Program fix_sizes(Program program, const Sizes& sizes);
/// The same for a run, in which the batch stays open for chunks.
Program fix_all_but_batch(Program program, Sizes sizes);

}  // namespace tercet::plan
