#pragma once

#include <functional>

#include "onnx/import/value.h"

// More element-wise functions of the public API, on values. As in folding.h, the owner does them in
// the clear if all operands are known; otherwise they are recorded.

namespace tercet::onnx {

bool is_real(const Value& x);

/// A function of one floating operand, given as a formula and as instructions.
Value apply_real(const Value& x, const std::function<double(double)>& formula,
                 const std::function<Tensor(const Tensor&)>& record);

Value maximum(const Value& x, const Value& y);
Value minimum(const Value& x, const Value& y);
Value abs(const Value& x);
Value sign(const Value& x);
Value floor(const Value& x);
Value sqrt(const Value& x);
Value exp(const Value& x);
Value log(const Value& x);
Value sigmoid(const Value& x);

/// Integers are rounded toward zero.
Value divide(const Value& x, const Value& y);
/// A product with a known floating `factor`, which keeps its precision even if it is a small
/// secret.
Value multiply_finely(const Value& x, const Value& factor);

Value less(const Value& x, const Value& y);
Value less_equal(const Value& x, const Value& y);
Value equal(const Value& x, const Value& y);
Value logical_not(const Value& x);
Value logical_and(const Value& x, const Value& y);
Value logical_or(const Value& x, const Value& y);
Value logical_xor(const Value& x, const Value& y);
Value where(const Value& condition, const Value& x, const Value& y);

/// The number, if `x` is public and has one element.
std::optional<double> public_number(const Value& x);

}  // namespace tercet::onnx
