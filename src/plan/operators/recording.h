#pragma once

#include <string_view>

#include "plan/graph.h"
#include "tercet/operations.h"

// What the public functions share. Each of them fills in defaults and counts axes from the front.
// The operator's shape rule then does the checking.

namespace tercet::plan {

DType common_type(DType x, DType y);
/// The same, but a plain number takes the type of the tensor that it meets, as in NumPy.
DType common_type(const Tensor& x, const Tensor& y);

/// On both operands in their common type.
Tensor record_binary(std::string_view name, const Tensor& x, const Tensor& y);

Tensor floating(const Tensor& x);

/// On the operand as a floating tensor.
Tensor record_real(std::string_view name, const Tensor& x);

std::int64_t from_front(const char* name, const Tensor& x, std::int64_t axis);
/// No axes means all of them.
Axes from_front(const char* name, const Tensor& x, Axes axes);

}  // namespace tercet::plan
