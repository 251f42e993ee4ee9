#pragma once

#include <cstddef>
#include <functional>

#include "onnx/fold/levels.h"
#include "onnx/import/node.h"

// How the quantized operators read their scales and zero points.

namespace tercet::onnx {

/// Shapes a scale or zero point of several numbers to broadcast to its tensor, or refuses it.
using Layout = std::function<Value(const Value&)>;

/// The input `index`, if it is given. Without a layout it must be one number.
std::optional<Value> read_parameter(Node& node, std::size_t index, const Layout& layout = {});
/// The scale at input `index`, and the zero point after it.
Quantization read_quantization(Node& node, std::size_t index, const Layout& layout = {});

/// One number for each index of that axis of `x`.
Layout per_axis(const Value& x, std::int64_t axis);

/// `y` in the type of the zero point, or else of `like`, with the scale at input `index`.
Value quantize_output(Node& node, std::size_t index, const Dequantized& y, const Value& like);

}  // namespace tercet::onnx
