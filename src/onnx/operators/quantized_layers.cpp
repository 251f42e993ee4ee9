#include <functional>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/operators/operators.h"
#include "onnx/operators/quantization.h"
#include "onnx/operators/sliding.h"

namespace tercet::onnx {
namespace {

/// A matrix product or a convolution.
using Bilinear = std::function<Tensor(const Tensor&, const Tensor&)>;

Value bytes_of(const Value& x) {
  require(x.dtype() == DType::int8 || x.dtype() == DType::uint8,
          "it needs int8 or uint8 where it was given {}", name_of(x.dtype()));
  return x;
}

/// One number for each row of a left factor, or each column of a right one. `inner` is the axis
/// that is summed over: -1 or -2.
Layout per_line(const Value& x, std::int64_t inner) {
  return [=](const Value& parameter) {
    if (parameter.rank() == 1 && x.rank() > 1) return per_axis(x, -3 - inner)(parameter);
    require(parameter.rank() > 1 && parameter.dims().end()[inner] == 1 &&
                broadcast_dims(x.dims(), parameter.dims()) == x.dims(),
            "a scale or zero point of shape {} does not suit a factor of shape {}",
            to_string(parameter.dims()), to_string(x.dims()));
    return parameter;
  };
}

Tensor applied(const Bilinear& operation, const Value& x, const Value& y) {
  const Tensor left = x.tensor();
  return operation(left, y.tensor());
}

/// The int32 product of inputs 0 and 1, whose zero points are inputs 2 and 3.
Value integer_product(Node& node, const Bilinear& operation, const Layout& left_layout,
                      const Layout& right_layout) {
  const Value x = bytes_of(node.input(0)), y = bytes_of(node.input(1));
  const std::optional<Value> x_zero = read_parameter(node, 2, left_layout);
  const std::optional<Value> y_zero = read_parameter(node, 3, right_layout);
  const auto record_integers = [=] {
    const auto less_zero = [](const Value& levels, const std::optional<Value>& zero) {
      const Value wide = cast(levels, DType::int32);
      return zero ? subtract(wide, cast(*zero, DType::int32)) : wide;
    };
    const Value first = less_zero(x, x_zero);
    return applied(operation, first, less_zero(y, y_zero));
  };
  const Dequantized left = centred(x, x_zero), right = centred(y, y_zero);
  return Value(Factored{applied(operation, left.fraction, right.fraction),
                        multiply(left.unit, right.unit), DType::int32, record_integers});
}

/// `bias` is int32, in steps of the product of both scales.
Dequantized scaled_product(const Bilinear& operation, const Dequantized& x, const Dequantized& y,
                           const std::optional<Value>& bias) {
  Value sums = applied(operation, x.fraction, y.fraction);
  if (bias) {
    require(
        bias->dtype() == DType::int32 && broadcast_dims(sums.dims(), bias->dims()) == sums.dims(),
        "its bias must be int32, and broadcast to {}", to_string(sums.dims()));
    sums = add(sums, centred(*bias, std::nullopt).fraction);
  }
  return {sums, multiply(x.unit, y.unit)};
}

Dequantized read_factor(Node& node, std::size_t index, const Value& levels, const Layout& layout) {
  return dequantize(bytes_of(levels), read_quantization(node, index + 1, layout));
}

Bilinear convolution_of(const Sliding& sliding, const Filtering& filtering) {
  return [window = sliding.window(filtering.x.dims(), filtering.kernel), groups = filtering.groups](
             const Tensor& image, const Tensor& filters) {
    return conv(image, filters, window, groups);
  };
}

}  // namespace

Values import_matmul_integer(Node& node) {
  const Layout rows = per_line(node.input(0), -1);
  return {integer_product(node, matmul, rows, per_line(node.input(1), -2))};
}

Values import_conv_integer(Node& node) {
  const Sliding sliding(node);
  const Filtering filtering = Filtering::of(node, 1, std::nullopt);
  return {integer_product(node, convolution_of(sliding, filtering), {},
                          per_axis(filtering.weights, 0))};
}

Values import_qlinear_matmul(Node& node) {
  const Value a = node.input(0), b = node.input(3);
  // A vector's product has an axis fewer than the other factor's scales would need.
  const bool are_matrices = a.rank() > 1 && b.rank() > 1;
  const Dequantized x = read_factor(node, 0, a, are_matrices ? per_line(a, -1) : Layout());
  const Dequantized y = read_factor(node, 3, b, are_matrices ? per_line(b, -2) : Layout());
  return {quantize_output(node, 6, scaled_product(matmul, x, y, std::nullopt), a)};
}

Values import_qlinear_conv(Node& node) {
  const Sliding sliding(node);
  Filtering filtering = Filtering::of(node, 3, 8);
  if (filtering.bias) filtering.bias = channel_bias(*filtering.bias, filtering.shape);
  const Dequantized x = read_factor(node, 0, filtering.x, {});
  Dequantized w = read_factor(node, 3, filtering.weights, per_axis(filtering.weights, 0));
  // The filters are the first axis of the weights, and the second of the result.
  if (w.unit.rank() > 0) w.unit = along(w.unit, 1, filtering.weights.rank());
  const Dequantized y = scaled_product(convolution_of(sliding, filtering), x, w, filtering.bias);
  return {quantize_output(node, 6, y, filtering.x)};
}

Values import_qgemm(Node& node) {
  const float alpha = node.real("alpha").value_or(1);
  const bool transpose_a = node.flag("transA");
  const bool transpose_b = node.flag("transB");
  const Value a = read_matrix(node, 0, transpose_a), b = read_matrix(node, 3, transpose_b);
  const Dequantized x = read_factor(node, 0, a, {}), w = read_factor(node, 3, b, per_axis(b, 1));
  Dequantized y = scaled_product(matmul, x, w, node.optional_input(6));
  if (alpha != 1) y.unit = multiply(y.unit, node.stored(Array::scalar(alpha), "alpha"));
  return {node.optional_input(7) ? quantize_output(node, 7, y, a) : y.product()};
}

}  // namespace tercet::onnx
