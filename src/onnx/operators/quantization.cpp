#include "onnx/operators/quantization.h"

#include "base/gather.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/file/import_limits.h"
#include "onnx/file/tensors.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"

namespace tercet::onnx {
namespace {

/// One number for each run of `block` elements along that axis of `x`.
Layout per_block(const Value& x, std::int64_t given_axis, std::int64_t block) {
  return [=](const Value& parameter) {
    const std::int64_t axis = resolve_axis(given_axis, x.rank());
    Dims dims = x.dims();
    const std::int64_t length = fixed(dims[axis]);
    dims[axis] = length == 0 ? 0 : (length - 1) / block + 1;
    require(parameter.dims() == dims, "its scale and zero point must have the shape {}, not {}",
            to_string(dims), to_string(parameter.dims()));
    ImportLimits::current().count_listed(length);
    Shape blocks(length);
    for (std::int64_t i = 0; i < length; ++i) blocks[i] = i / block;
    if (!all_known({x, parameter})) return take(parameter, Array({length}, blocks), axis);
    const Array& numbers = parameter.known()->array;
    return Value(
        Known{Gather(numbers.shape()).take(axis, blocks).apply(numbers), parameter.secret()});
  };
}

/// The attributes that QuantizeLinear and DequantizeLinear share.
class Granularity {
 public:
  explicit Granularity(Node& node)
      : axis_(node.integer("axis").value_or(1)), block_(node.integer("block_size").value_or(0)) {
    if (block_ < 0) node.report(fmt::format("block_size = {} is not supported", block_));
  }

  Layout layout(const Value& x) const {
    return block_ == 0 ? per_axis(x, axis_) : per_block(x, axis_, block_);
  }

 private:
  std::int64_t axis_, block_;
};

std::optional<DType> read_output_type(Node& node) {
  const std::int64_t type = node.integer("output_dtype").value_or(0);
  const std::optional<DType> dtype = dtype_for(type);
  if (type != 0 && !dtype)
    node.report(fmt::format("output_dtype = {} is not supported", type_name(type)));
  return dtype;
}

/// The input `index`, with the scale and zero point after it.
Dequantized read_operand(Node& node, std::size_t index) {
  const Value levels = node.input(index);
  return dequantize(levels, read_quantization(node, index + 1));
}

/// The fraction of `x` for another unit.
Value in_units_of(const Dequantized& x, const Value& unit) {
  return Dequantized{x.fraction, divide(x.unit, unit)}.product();
}

/// A floating operator of one input, between a dequantization and a quantization.
Values quantized_rule(Node& node, const std::function<Values(Node&)>& rule) {
  std::optional<Value> levels;
  node.convert(0, [&](const Value& given) {
    levels = given;
    return dequantize(given, read_quantization(node, 1)).product();
  });
  const Value y = rule(node)[0];
  if (!levels) fail(Failure::other, "an ONNX rule did not read its input");
  return {quantize_output(node, 3, {y, number(1, DType::float32)}, *levels)};
}

Values quantized_pool(Node& node, Rule* rule) {
  if (node.flag("channels_last")) node.report("channels_last = 1 is not supported");
  return quantized_rule(node, rule);
}

}  // namespace

std::optional<Value> read_parameter(Node& node, std::size_t index, const Layout& layout) {
  const std::optional<Value> parameter = node.optional_input(index);
  if (!parameter) return std::nullopt;
  if (parameter->dims() == Dims(parameter->rank(), 1)) return reshape(*parameter, {});
  require(layout != nullptr, "its input {} must be one number, and has the shape {}", index,
          to_string(parameter->dims()));
  return layout(*parameter);
}

Quantization read_quantization(Node& node, std::size_t index, const Layout& layout) {
  const std::optional<Value> scale = read_parameter(node, index, layout);
  if (!scale) refuse("its input {} is missing", index);
  return {*scale, read_parameter(node, index + 1, layout)};
}

Layout per_axis(const Value& x, std::int64_t given_axis) {
  return [=](const Value& parameter) {
    const std::int64_t axis = resolve_axis(given_axis, x.rank());
    require(parameter.dims() == Dims{x.dims()[axis]},
            "a scale or zero point of shape {} does not suit axis {} of the shape {}",
            to_string(parameter.dims()), axis, to_string(x.dims()));
    return along(parameter, axis, x.rank());
  };
}

Value quantize_output(Node& node, std::size_t index, const Dequantized& y, const Value& like) {
  const Quantization quantization = read_quantization(node, index);
  return quantize(y, quantization, quantization.zero_point.value_or(like).dtype());
}

Values import_quantize_linear(Node& node) {
  const Granularity granularity(node);
  const std::optional<DType> dtype = read_output_type(node);
  node.flag("saturate", true);  // affects only 8-bit floating types
  node.integer("precision");    // a floating precision, which shares do not have
  const Value x = node.input(0);
  const Quantization quantization = read_quantization(node, 1, granularity.layout(x));
  const std::optional<Value>& zero = quantization.zero_point;
  return {quantize(x, quantization, dtype.value_or(zero ? zero->dtype() : DType::uint8))};
}

Values import_dequantize_linear(Node& node) {
  const Granularity granularity(node);
  const std::optional<DType> dtype = read_output_type(node);
  const Value levels = node.input(0);
  const Quantization quantization = read_quantization(node, 1, granularity.layout(levels));
  const Value y = dequantize(levels, quantization).product();
  return {cast(y, dtype.value_or(quantization.scale.dtype()))};
}

Values import_dynamic_quantize_linear(Node& node) { return quantize_dynamically(node.input(0)); }

Values import_qlinear_add(Node& node) {
  const Dequantized x = read_operand(node, 0), y = read_operand(node, 3);
  const Value unit = maximum(x.unit, y.unit);
  const Value first = in_units_of(x, unit);
  return {quantize_output(node, 6, {add(first, in_units_of(y, unit)), unit}, node.input(0))};
}

Values import_qlinear_mul(Node& node) {
  const Dequantized x = read_operand(node, 0), y = read_operand(node, 3);
  const Dequantized product{multiply(x.fraction, y.fraction), multiply(x.unit, y.unit)};
  return {quantize_output(node, 6, product, node.input(0))};
}

Values import_qlinear_concat(Node& node) {
  const std::int64_t axis = node.required(&Node::integer, "axis");
  const Value first = node.input(2);
  Values parts;
  for (std::size_t index = 2; index < node.input_count(); index += 3)
    parts.push_back(quantize_output(node, 0, read_operand(node, index), first));
  return {concatenate(parts, resolve_axis(axis, first.rank()))};
}

Values import_qlinear_sigmoid(Node& node) { return quantized_rule(node, import_sigmoid); }

Values import_qlinear_leaky_relu(Node& node) { return quantized_rule(node, import_leaky_relu); }

Values import_qlinear_softmax(Node& node) {
  const std::int64_t opset = node.required(&Node::integer, "opset");
  return quantized_rule(node, [&](Node& same) { return softmax_at_opset(same, opset); });
}

Values import_qlinear_average_pool(Node& node) { return quantized_pool(node, import_average_pool); }

Values import_qlinear_global_average_pool(Node& node) {
  return quantized_pool(node, import_global_average_pool);
}

}  // namespace tercet::onnx
