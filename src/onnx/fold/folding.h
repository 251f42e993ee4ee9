#pragma once

#include <functional>
#include <span>

#include "onnx/import/value.h"

// Element-wise arithmetic on values. The owner does it in the clear if all operands are known;
// otherwise it is recorded.

namespace tercet::onnx {

Value add(const Value& x, const Value& y);
Value subtract(const Value& x, const Value& y);
Value multiply(const Value& x, const Value& y);
/// True if `multiply` shares it as digits, which keep the precision and range of a public factor:
/// a secret scalar, or a small floating tensor that is made of scalars and integers.
bool is_exact_factor(const Value& factor);
/// The product with a secret floating `factor` that is shared so.
Value scaled_by_digits(const Value& x, const Value& factor);

/// With C's conversions.
Value cast(const Value& x, DType dtype);

/// A public scalar.
Value number(double value, DType dtype);

/// True if the operands are known, and broadcasting does not make them much larger.
bool can_fold(const Values& operands);

/// Applies `formula` to the broadcast elements of operands that `can_fold`, in double precision.
Value fold_reals(const Values& operands, DType dtype,
                 const std::function<double(std::span<const double>)>& formula);
/// The same for integers, exactly.
Value fold_sizes(const Values& operands, DType dtype,
                 const std::function<Dim(std::span<const Dim>)>& formula);

}  // namespace tercet::onnx
