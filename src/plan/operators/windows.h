#pragma once

#include <vector>

#include "plan/operator.h"
#include "tercet/operations.h"

// What convolutions and pools have in common.

namespace tercet::plan {

/// With the defaults filled in.
Attributes sliding(int rank, const Window& window);
Window window_of(const Attributes& attributes);

/// Checks the window, and gives the operand's dimensions with the spatial ones slid over.
Dims slide_over(const Request& request, const Shape& kernel, bool ceil_mode);

/// Of the first operand with its padding.
double padded_extent(const Shapes& shapes);

inline Shape spatial_part(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

/// What a tap reads if it is not an element: padding, or the overhang beyond the padding.
constexpr std::int64_t padding = -1;
constexpr std::int64_t overhang = -2;

/// For each tap of the kernel and then each place, the offset that it reads within one channel.
std::vector<std::int64_t> offsets_of(const Shape& image, const Shape& kernel, const Window& window,
                                     const Shape& places);

}  // namespace tercet::plan
