#pragma once

#include <string_view>

#include "tercet/array.h"

namespace tercet::io {

/// The array called `name` in an archive of NumPy's, or with no name its only one.
Array parse_npz(std::string_view file, std::string_view name);

/// Unpacks only its header.
Shape parse_npz_shape(std::string_view file, std::string_view name);

}  // namespace tercet::io
