#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/program.h"
#include "tercet/array.h"
#include "tercet/plan.h"

// Plans in double precision, with no ring or protocol. Every result is float64, so integers are
// exact up to 2^53. Outside a function's domain the result is NaN or infinite.
//
// Fixed point may rightly settle a near tie either way. So where floating numbers decide a result
// that jumps, as in `argmax`, `less` or `floor`, it is NaN if it would jump within `tie_margin`
// times (1 + their size), and so is all that depends on it.

namespace tercet::plan {

/// The batch size that `inputs` show, or 1 if the plan leaves none open.
std::int64_t batch_of(const Plan& plan, const NamedArrays& inputs);

/// Runs no optimising pass.
NamedArrays evaluate_in_double(const Plan& plan, const NamedArrays& inputs, double tie_margin = 0);

/// One instruction of `program`, from the values of its operands, which may have any type, and the
/// `further` results of the first.
Results<Array> evaluate_in_double(const Program& program, const Instruction& instruction,
                                  const std::vector<Array>& operands, std::int64_t batch,
                                  double tie_margin = 0, std::span<const Array> further = {});

}  // namespace tercet::plan
