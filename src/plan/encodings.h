#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/encodings.h"

namespace tercet::plan {

/// 60 bits and 22 more, from SHA-256.
std::array<std::int64_t, 2> hash_of_text(std::string_view text);
constexpr std::array<int, 2> hash_bits{60, 22};

/// Each of `inputs`, encoded as `notes` say.
NamedArrays encoded_inputs(const PlanNotes& notes, NamedArrays inputs);

}  // namespace tercet::plan
