#pragma once

#include <cstdint>
#include <string_view>

#include "io/pictures.h"
#include "tercet/array.h"

namespace tercet::io {

/// Refuses a size that does not suit `expected`, whichever way the picture is turned.
void require_size(std::int64_t height, std::int64_t width, const Shape& expected);

/// The samples of `Pixels` in the shape that a model expects, which may hold `any_size`. It
/// never resizes, and never turns colours to grey.
Array arrange_pixels(const Array& pixels, const Shape& expected);

/// The same, and as the model was trained on them: `scale` is "unit", "signed", "byte", "imagenet"
/// or "raw". Only a `dtype` that is not floating needs none.
Array as_input(const Pixels& pixels, const Shape& expected, DType dtype, std::string_view scale);

}  // namespace tercet::io
