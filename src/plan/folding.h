#pragma once

#include <optional>

#include "plan/operator.h"

namespace tercet::plan {

/// What is computed from public values alone stays public, in double precision. Nothing if the
/// operator's reference is not portable, if there are several results or one is not finite, or if
/// an integer is too large for a double.
std::optional<Array> fold(const Operator& op, const Call& call);

}  // namespace tercet::plan
