#pragma once

#include <cstdint>
#include <vector>

#include "onnx/import/value.h"

// The rearrangements of tercet/operations.h, on values. The owner does them in the clear if the
// value is known; otherwise they are recorded. Axes count from the start, and must exist.

namespace tercet::onnx {

/// One entry of `dims` may be -1.
Value reshape(const Value& x, const Dims& dims);
/// Shapes a vector to broadcast along `axis` of a tensor of that rank.
Value along(const Value& vector, std::int64_t axis, std::int64_t rank);
Value transpose(const Value& x, const std::vector<std::int64_t>& axes);
Value broadcast_to(const Value& x, const Dims& dims);
Value concatenate(const Values& parts, std::int64_t axis);
/// `count` elements, all of which must exist.
Value cut(const Value& x, std::int64_t axis, std::int64_t start, std::int64_t count,
          std::int64_t step = 1);
Value take(const Value& x, const Array& indices, std::int64_t axis);
/// The same for indices of any kind. Unless they `can_pick`, each costs a pass over the axis.
Value look_up(const Value& x, const Value& indices, std::int64_t axis);

/// Refuses an index that is outside the axis, without naming it.
std::int64_t from_start(std::int64_t index, std::int64_t size);
/// True if the elements can be picked without a look-up on shares: the plan may list the indices,
/// or the owner folds the result.
bool can_pick(const Value& x, const Value& indices, const Dims& result);
/// The slices at `positions`, which were worked out from `indices` that `can_pick`.
Value pick(const Value& x, const Shape& positions, std::int64_t axis, const Value& indices);

}  // namespace tercet::onnx
