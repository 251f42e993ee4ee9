#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ops/value.h"
#include "tercet/plan.h"

// What the owner of a plan's input does with it, before anything is shared.

namespace tercet::runtime {

/// `input "x"`.
std::string describe(const Plan::Input& input);

/// Checks the shape, and takes the batch size from it if none is known yet.
void match_shape(const Plan::Input& input, const Shape& shape, std::optional<std::int64_t>& batch);

/// Any type will do if its values are those of the declared one.
ring::RingTensor encode_input(const ops::Context& context, const Plan::Input& input, Array values);

}  // namespace tercet::runtime
