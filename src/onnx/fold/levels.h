#pragma once

#include <optional>

#include "onnx/import/value.h"

// Between real numbers and the integer levels of quantized tensors. Levels are computed with as
// floating fractions, which fixed point holds exactly: a product of two is then a layer like any
// other, and needs no conversion. As in folding.h, the owner works out whatever is known.

namespace tercet::onnx {

/// How a tensor is quantized: level = round(x / scale) + zero_point. Both broadcast to it.
struct Quantization {
  Value scale;
  std::optional<Value> zero_point;
};

/// Real numbers as fraction · unit, where neither is very small or very large. Both are float32.
struct Dequantized {
  Value fraction, unit;

  Value product() const;
};

/// levels - zero_point. Its unit is public: 2^8 for levels of a byte, and otherwise 2^16.
Dequantized centred(const Value& levels, const std::optional<Value>& zero_point);
Dequantized dequantize(const Value& levels, const Quantization& quantization);

/// Rounds and saturates to `dtype`, which has 8 or 16 bits.
Value quantize(const Dequantized& x, const Quantization& quantization, DType dtype);
Value quantize(const Value& x, const Quantization& quantization, DType dtype);

/// The uint8 levels, scale and zero point for the range of `x`.
Values quantize_dynamically(const Value& x);

}  // namespace tercet::onnx
