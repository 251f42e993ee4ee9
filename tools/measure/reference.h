#pragma once

#include <cstdint>

#include "tercet/array.h"
#include "tercet/plan.h"

namespace tercet::measure {

/// The batch size that `inputs` show, or 1 if the plan leaves none open.
std::int64_t batch_of(const Plan& plan, const NamedArrays& inputs);

/// Evaluates a plan in double precision, with no ring, protocol or optimising pass. Every output is
/// float64, so integers are exact up to 2^53.
///
/// Fixed point may rightly settle a near tie either way. So an `argmax` of floating numbers is NaN
/// if another comes within `tie_margin` times (1 + |largest|), and so is all that depends on it.
NamedArrays evaluate_in_double(const Plan& plan, const NamedArrays& inputs, double tie_margin = 0);

}  // namespace tercet::measure
