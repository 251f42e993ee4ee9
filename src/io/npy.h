#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tercet/array.h"

// NumPy's file format. tercet/array.h declares `load_npy` and `save_npy`.

namespace tercet::io {

Array parse_npy(std::string_view file);

/// Reads only the header.
Shape read_npy_shape(const std::filesystem::path& path);

std::string to_npy(const Array& array);

}  // namespace tercet::io
