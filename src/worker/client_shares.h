#pragma once

#include "ops/value.h"

// A client makes its own shares, so they can stand for any element of the ring. These steps assume
// nothing of them, and open only masked values.

namespace tercet::worker {

/// For a flat `x`: 1 where `low` <= x <= `high`, and 0 elsewhere. The bounds are single elements,
/// less than half the ring apart.
protocols::Share is_between(const ops::Context& context, const protocols::Share& x,
                            const protocols::Share& low, const protocols::Share& high);

/// True if the type has fewer values than the ring allows an input.
bool is_narrow(const ops::Context& context, DType dtype);

/// `x`, with 0 in place of each element that no input of that type can be.
protocols::Share within_type(const ops::Context& context, const protocols::Share& x, DType dtype);

}  // namespace tercet::worker
