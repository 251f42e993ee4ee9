#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "tercet/array.h"

namespace tercet::io {

/// May refuse a picture by its height and width as they are stored, before it is unpacked.
using SizeCheck = std::function<void(std::int64_t height, std::int64_t width)>;

struct Pixels {
  /// In float32, as [height, width, 3].
  Array samples;
  /// 255, or 65535 for a PNG of 16 bits.
  float white;
};

/// A PNG or JPEG file's pixels, turned as its Exif data says. Refuses one that is damaged or has
/// transparent pixels.
Pixels decode_picture(std::string_view file, const SizeCheck& check_size);

}  // namespace tercet::io
