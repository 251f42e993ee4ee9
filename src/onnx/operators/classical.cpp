#include "onnx/operators/classical.h"

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"

// The operators of the domain ai.onnx.ml that scikit-learn's linear models and perceptrons need.

namespace tercet::onnx {
namespace {

using Reals = std::vector<float>;

template <class T>
Value stored_list(Node& node, std::string_view attribute, const std::vector<T>& values) {
  return node.stored(array_of_list(values), attribute);
}

Value read_features(Node& node) {
  Value x = node.input(0);
  require(x.rank() == 1 || x.rank() == 2, "it takes [rows, features], and was given the shape {}",
          to_string(x.dims()));
  return x;
}

Value linear_scores(Node& node, const Reals& coefficients, const std::optional<Reals>& intercepts,
                    std::int64_t count) {
  const Value x = cast(read_rows(node), DType::float32);
  const std::int64_t features = fixed(x.dims()[1]);
  require(count > 0 && times(count, features) == std::ssize(coefficients),
          "it has {} coefficients, for {} features and {} scores", coefficients.size(), features,
          count);
  require(!intercepts || std::ssize(*intercepts) == count,
          "it needs an intercept for each of {} scores", count);
  const Value matrix = reshape(stored_list(node, "coefficients", coefficients), {count, features});
  const Tensor rows = x.tensor();
  const Value scores = matmul(rows, transpose(matrix, {1, 0}).tensor());
  return intercepts ? add(scores, stored_list(node, "intercepts", *intercepts)) : scores;
}

}  // namespace

Value read_rows(Node& node) {
  const Value x = read_features(node);
  return x.rank() == 1 ? reshape(x, {1, x.dims()[0]}) : x;
}

Array read_labels(Node& node, std::string_view name) {
  const std::optional<std::vector<std::string>> texts = node.texts("classlabels_strings");
  return texts ? node.numbers_of(*texts, Form::label)
               : array_of_list(node.required(&Node::integers, name));
}

Value best_label(Node& node, const Array& labels, const Value& scores) {
  require(labels.size() > 1, "it needs two or more classes");
  const Value best = index_of_extreme(scores, 1, Order::descending, KeepDims::no, Ties::first);
  return look_up(node.stored(labels, "classlabels_ints"), best, 0);
}

std::string_view read_transform(Node& node) {
  return node.choice("post_transform", {"NONE", "LOGISTIC", "SOFTMAX"});
}

Value transformed(const Value& scores, std::string_view transform) {
  return transform == "NONE"       ? scores
         : transform == "LOGISTIC" ? sigmoid(scores)
                                   : softmax(scores, 1);
}

Values import_scaler(Node& node) {
  const Reals offset = node.required(&Node::reals, "offset");
  const Reals scale = node.required(&Node::reals, "scale");
  const Value x = read_features(node);
  require(
      offset.size() == scale.size() && (scale.size() == 1 || x.dims().back() == std::ssize(scale)),
      "it needs one offset and one scale, or one of each for every feature");
  const Value centered = subtract(cast(x, DType::float32), stored_list(node, "offset", offset));
  return {multiply_finely(centered, stored_list(node, "scale", scale))};
}

Values import_linear_regressor(Node& node) {
  const Reals coefficients = node.required(&Node::reals, "coefficients");
  const std::optional<Reals> intercepts = node.reals("intercepts");
  const std::int64_t targets = node.integer("targets").value_or(1);
  node.choice("post_transform", {"NONE"});
  return {linear_scores(node, coefficients, intercepts, targets)};
}

Values import_linear_classifier(Node& node) {
  const Reals coefficients = node.required(&Node::reals, "coefficients");
  const std::optional<Reals> intercepts = node.reals("intercepts");
  const Array labels = read_labels(node, "classlabels_ints");
  node.flag("multi_class");  // tells how it was trained
  const std::string_view transform = read_transform(node);
  const Value scores = linear_scores(node, coefficients, intercepts, labels.size());
  const Value label = best_label(node, labels, scores);
  return {label, transformed(scores, transform)};
}

Values import_normalizer(Node& node) {
  const std::string_view norm = node.choice("norm", {"MAX", "L1", "L2"});
  const Value x = cast(read_rows(node), DType::float32);
  const Value size = norm == "MAX"  ? max(x, {1}, KeepDims::yes)
                     : norm == "L1" ? sum(abs(x), {1}, KeepDims::yes)
                                    : sqrt(sum(multiply(x, x), {1}, KeepDims::yes));
  const Value is_zero = equal(size, number(0, DType::float32));
  const Value result = divide(x, add(size, cast(is_zero, DType::float32)));
  return {reshape(result, node.input(0).dims())};
}

Values import_binarizer(Node& node) {
  const float threshold = node.real("threshold").value_or(0);
  const Value x = node.input(0);
  return {cast(less(node.stored(Array::scalar(threshold), "threshold"), x), x.dtype())};
}

Values import_array_feature_extractor(Node& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  require(x.rank() > 0, "it cannot pick from a scalar");
  const Dim count = product(indices.dims());
  const Value picked = look_up(x, reshape(indices, {count}), x.rank() - 1);
  return {x.rank() == 1 ? reshape(picked, {1, count}) : picked};
}

/// A map from each label to its score becomes the row of scores.
Values import_zip_map(Node& node) {
  read_labels(node, "classlabels_int64s");
  return {node.input(0)};
}

}  // namespace tercet::onnx
