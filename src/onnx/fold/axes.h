#pragma once

#include <cstdint>

#include "onnx/import/value.h"
#include "tercet/operations.h"

// The functions of the public API that act along axes, on values. The owner does them in the clear
// if the value is known; otherwise they are recorded. Axes count from the start and must exist.
// Unlike in that API, no axes means none.

namespace tercet::onnx {

Value sum(const Value& x, const Axes& axes, KeepDims keep);
/// Of integers, it is rounded toward zero.
Value mean(const Value& x, const Axes& axes, KeepDims keep);
Value product(const Value& x, const Axes& axes, KeepDims keep);
Value max(const Value& x, const Axes& axes, KeepDims keep);
Value min(const Value& x, const Axes& axes, KeepDims keep);

Value cumsum(const Value& x, std::int64_t axis);
Value softmax(const Value& x, std::int64_t axis);
Value log_softmax(const Value& x, std::int64_t axis);

/// The values, and then their indices.
Values top_k(const Value& x, std::int64_t count, std::int64_t axis, Order order);
/// The index of the largest element if `order` is descending, and else of the smallest.
Value index_of_extreme(const Value& x, std::int64_t axis, Order order, KeepDims keep, Ties ties);

/// Reverses an axis.
Value flip(const Value& x, std::int64_t axis);

}  // namespace tercet::onnx
