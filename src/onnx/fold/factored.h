#pragma once

#include <optional>

#include "onnx/import/value.h"

// What keeps a `Factored` value precise.

namespace tercet::onnx {

/// Works the value out.
Tensor record_product(const Factored& x);

/// The same number in a floating type, with no conversion on shares.
Value as_floating(const Factored& x, DType dtype);

/// The product, if an operand is factored and that helps.
std::optional<Value> multiply_factored(const Value& x, const Value& y);

}  // namespace tercet::onnx
