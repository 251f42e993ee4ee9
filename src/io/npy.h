#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "tercet/array.h"

// NumPy's file format. tercet/array.h declares `load_npy` and `save_npy`.

namespace tercet::io {

Array parse_npy(std::string_view file);

/// A file that is read from its start.
struct Stream {
  std::size_t size;
  /// Fills the span with the next bytes, or throws.
  std::function<void(std::span<std::byte>)> read;
};

/// Holds the elements only once, and only if the header agrees with the stream's size.
Array read_npy(const Stream& file);

// These read only the header.
Shape read_npy_shape(const Stream& file);
Shape read_npy_shape(const std::filesystem::path& path);

std::string to_npy(const Array& array);
/// An array of texts, as NumPy's strings of bytes.
std::string texts_to_npy(const Array& bytes);

}  // namespace tercet::io
