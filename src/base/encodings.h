#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "tercet/encoding.h"

namespace tercet {

using PlanNotes = std::map<std::string, std::string>;

/// Start the keys of a plan's notes. The name of an input or output follows.
inline const std::string input_encoding_note = "encoding of input ",
                         output_encoding_note = "encoding of output ";

/// Of NaN.
constexpr std::int32_t order_of_missing = INT32_MAX;
constexpr double mark_of_missing = -0x1p40;

std::string_view name_of(Encoding encoding);
/// What the note with that key says, or else none. Refuses a name that it does not know.
Encoding noted_encoding(const PlanNotes& notes, const std::string& key);
/// Those of `notes` that name an encoding.
PlanNotes encoding_notes(PlanNotes notes);
/// The type on shares, of an input that a model declares as `dtype`.
DType encoded_type(DType dtype, Encoding encoding);

std::int32_t float32_order(float number);

}  // namespace tercet
