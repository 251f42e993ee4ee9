#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tercet/shape.h"

// Exact arithmetic on numbers and multiples of the batch size. Each function refuses overflow, and
// a result that is neither, such as batch + 1.

namespace tercet::onnx {

Dim plus(Dim x, Dim y);
Dim minus(Dim x, Dim y);
Dim times(Dim x, Dim y);
/// Rounds toward zero.
Dim quotient(Dim x, Dim y);
/// 1 or 0.
Dim equals(Dim x, Dim y);
Dim product(std::span<const Dim> sizes);

/// Refuses a multiple of the batch size.
std::int64_t fixed(Dim size);
Shape fixed(const Dims& sizes);

/// From `first` on, and before `stop`.
std::vector<std::int64_t> axes_between(std::int64_t first, std::int64_t stop);

/// An axis counted from the start, where a negative one counts from the end.
std::int64_t resolve_axis(std::int64_t axis, std::int64_t rank);
/// Also refuses an axis that is named twice.
std::vector<std::int64_t> resolve_axes(std::vector<std::int64_t> axes, std::int64_t rank);

}  // namespace tercet::onnx
