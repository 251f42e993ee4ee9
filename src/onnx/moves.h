#pragma once

#include <cstdint>
#include <vector>

#include "onnx/value.h"

// The rearrangements of tercet/operations.h, on values. The owner does them in the clear if the
// value is known; otherwise they are recorded. Axes count from the start, and must exist.

namespace tercet::onnx {

/// One entry of `dims` may be -1.
Value reshape(const Value& x, const Dims& dims);
Value transpose(const Value& x, const std::vector<std::int64_t>& axes);
Value broadcast_to(const Value& x, const Dims& dims);
Value concatenate(const Values& parts, std::int64_t axis);
/// `count` elements, all of which must exist.
Value cut(const Value& x, std::int64_t axis, std::int64_t start, std::int64_t count,
          std::int64_t step = 1);
Value take(const Value& x, const Array& indices, std::int64_t axis);
/// The same for indices of any kind. Unless they are public, each costs a pass over the axis.
Value look_up(const Value& x, const Value& indices, std::int64_t axis);

}  // namespace tercet::onnx
