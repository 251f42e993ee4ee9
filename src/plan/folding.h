#pragma once

#include <optional>
#include <string_view>

#include "plan/program.h"

namespace tercet::plan {

/// Arithmetic on public floating values stays public, and keeps double precision. Every role must
/// get the same bits, so this uses only what IEEE 754 rounds in one way. Nothing for any other
/// operator or operands, or if a result is not finite.
std::optional<Array> fold(std::string_view name, const Call& call);

}  // namespace tercet::plan
