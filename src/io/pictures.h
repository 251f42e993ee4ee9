#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "tercet/array.h"

namespace tercet::io {

/// May refuse a picture by its height and width as they are stored, before it is unpacked.
using SizeCheck = std::function<void(std::int64_t height, std::int64_t width)>;

/// A PNG or JPEG file's pixels from 0 to 255, in float32, as [height, width, 3] and turned as its
/// Exif data says. Refuses one that is damaged or has transparent pixels.
Array decode_picture(std::string_view file, const SizeCheck& check_size);

}  // namespace tercet::io
