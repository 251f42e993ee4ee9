#pragma once

#include <string_view>

#include "tercet/array.h"

namespace tercet::io {

/// A PNG or JPEG file's pixels from 0 to 255, in float32, as [height, width, 3] and turned as its
/// Exif data says. Refuses one that is damaged or has transparent pixels.
Array decode_picture(std::string_view file);

}  // namespace tercet::io
