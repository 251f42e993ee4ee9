#include <cmath>
#include <utility>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"
#include "onnx/operators/sliding.h"
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

/// What the owner folds is not rounded to half precision again.
DType folded_type(const Value& x) {
  return x.dtype() == DType::float64 ? DType::float64 : DType::float32;
}

/// Gemm's alpha or beta. The default is not listed as a stored tensor.
Value stored_factor(Node& node, float factor, std::string_view attribute) {
  return factor == 1 ? number(1, DType::float32) : node.stored(Array::scalar(factor), attribute);
}

Value scaled(const Value& x, const Value& factor) {
  if (public_number(factor) == 1) return x;
  require(is_floating(x.dtype()), "alpha and beta must be 1 for integers");
  return multiply(x.known() ? cast(x, folded_type(x)) : x, factor);
}

/// For small known matrices, such as the angles of rotary position embeddings.
std::optional<Value> fold_product(const Value& x, const Value& y) {
  if (!all_known({x, y}) || x.rank() < 2 || y.rank() < 2) return std::nullopt;
  Dims left = x.dims();
  Dims right = y.dims();
  if (left.back() != right.end()[-2]) return std::nullopt;
  left.emplace_back(1);
  right.insert(right.end() - 2, 1);
  const DType wide = is_real(x) ? DType::float64 : DType::int64;
  const Values factors{reshape(x, left), reshape(y, right)};
  if (!can_fold(factors)) return std::nullopt;
  const Value terms = multiply(cast(factors[0], wide), factors[1]);
  return cast(sum(terms, {terms.rank() - 2}, KeepDims::no), x.dtype());
}

Tensor with_bias(const Value& product, const std::optional<Value>& bias) {
  if (!bias) return product.tensor();
  require(broadcast_dims(product.dims(), bias->dims()) == product.dims(),
          "a bias of shape {} does not broadcast to {}", to_string(bias->dims()),
          to_string(product.dims()));
  return add(product, *bias).tensor();
}

/// y = scale * x + shift, for each channel. What is folded is in double precision.
struct Normalization {
  Value scale, shift;
};

Normalization read_normalization(Node& node, double epsilon, Dim channels) {
  const Values stored{node.input(1), node.input(2), node.input(3), node.input(4)};
  for (const Value& vector : stored) {
    require(vector.dims() == Dims{channels}, "a parameter has the shape {}, for {} channels",
            to_string(vector.dims()), to_string(channels));
  }
  if (!all_known(stored)) {
    const Value deviation = sqrt(add(stored[3], number(epsilon, DType::float64)));
    const Value scale = divide(stored[0], deviation);
    return {scale, subtract(stored[1], multiply(stored[2], scale))};
  }
  const Value scale = fold_reals({stored[0], stored[3]}, DType::float64,
                                 [&](auto at) { return at[0] / std::sqrt(at[1] + epsilon); });
  return {scale, fold_reals({stored[1], stored[2], scale}, DType::float64,
                            [](auto at) { return at[0] - at[1] * at[2]; })};
}

Tensor fold_into(Layer layer, const Normalization& normalization) {
  const auto& [scale, shift] = normalization;
  const std::int64_t rank = layer.weights.rank();
  const DType dtype = folded_type(layer.weights);
  layer.weights = fold_reals({layer.weights, along(scale, layer.channel_axis, rank)}, dtype,
                             [](auto at) { return at[0] * at[1]; });
  const Value bias = layer.bias.value_or(number(0, dtype));
  layer.bias = cast(add(multiply(along(scale, 1, rank), bias), along(shift, 1, rank)), dtype);
  return layer.record(layer);
}

}  // namespace

Value read_matrix(Node& node, std::size_t index, bool transposed) {
  const Value x = node.input(index);
  require(x.rank() == 2, "it needs matrices, and was given the shape {}", to_string(x.dims()));
  return transposed ? transpose(x, {1, 0}) : x;
}

Values import_matmul(Node& node) {
  const Value x = node.foldable_input(0);
  const Value y = node.foldable_input(1);
  if (const std::optional<Value> folded = fold_product(x, y)) return {*folded};
  return {record_pair(matmul, x, y)};
}

Values import_gemm(Node& node) {
  const float alpha = node.real("alpha").value_or(1);
  const float beta = node.real("beta").value_or(1);
  const bool transpose_a = node.flag("transA");
  const bool transpose_b = node.flag("transB");
  Value a = read_matrix(node, 0, transpose_a);
  Value b = read_matrix(node, 1, transpose_b);
  std::optional<Value> c = node.optional_input(2);
  if (c) c = scaled(*c, stored_factor(node, beta, "beta"));

  Value& stored = b.known() ? b : a;
  Value factor_left = stored_factor(node, alpha, "alpha");
  if (stored.known())
    stored = scaled(stored, std::exchange(factor_left, number(1, DType::float32)));
  const auto record = [=](const Layer& layer) {
    return with_bias(scaled(record_pair(matmul, a, layer.weights), factor_left), layer.bias);
  };
  return {node.record_or_defer({b, 1, c, record})};
}

Value channel_bias(const Value& bias, const Shape& filters) {
  require(bias.dims() == Dims{filters[0]}, "its bias has the shape {}, for {} channels",
          to_string(bias.dims()), filters[0]);
  return along(bias, 1, std::ssize(filters));
}

Values import_conv(Node& node) {
  const Sliding sliding(node);
  auto [groups, x, weights, bias, shape, kernel] = Filtering::of(node);
  if (bias) bias = channel_bias(*bias, shape);
  const auto record = [x = x, groups = groups,
                       window = sliding.window(x.dims(), kernel)](const Layer& layer) {
    const Tensor image = x.tensor();
    return with_bias(conv(image, layer.weights.tensor(), window, groups), layer.bias);
  };
  return {node.record_or_defer({weights, 0, bias, record})};
}

Values import_batch_normalization(Node& node) {
  const double epsilon = node.real("epsilon").value_or(1e-5F);
  node.real("momentum");  // matters only in training
  if (node.opset() < 9 && !node.flag("spatial", true)) node.report("spatial = 0 is not supported");
  if (node.opset() < 14 ? node.output_count() > 1 : node.flag("training_mode")) {
    node.report("training_mode = 1 is not supported; export the model in evaluation mode");
  }
  const Value x = node.input(0);
  const bool is_stored = all_known({node.input(1), node.input(2), node.input(3), node.input(4)});
  if (const Layer* layer = x.layer(); layer != nullptr && is_stored) {
    const Dim channels = layer->weights.dims()[layer->channel_axis];
    return {fold_into(*layer, read_normalization(node, epsilon, channels))};
  }
  const std::int64_t rank = std::max<std::int64_t>(x.rank(), 2);  // a vector has one channel
  const auto [scale, shift] = read_normalization(node, epsilon, x.rank() < 2 ? 1 : x.dims()[1]);
  const Value product = multiply(x, cast(along(scale, 1, rank), folded_type(x)));
  return {add(product, cast(along(shift, 1, rank), folded_type(x)))};
}

}  // namespace tercet::onnx
