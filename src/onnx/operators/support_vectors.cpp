// Support vector machines, as LIBSVM has them. They compute in float64, since kernels of features
// in their own units are large.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/require.h"
#include "onnx/file/import_limits.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/classical.h"
#include "onnx/operators/operators.h"
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

using Doubles = std::vector<double>;

constexpr std::int64_t most_svm_classes = 128;

Doubles read_doubles(Node& node, std::string_view name) {
  const std::vector<float> reals = node.reals(name).value_or(std::vector<float>());
  return {reals.begin(), reals.end()};
}

Tensor stored_doubles(Node& node, const Shape& shape, const Doubles& numbers,
                      std::string_view name) {
  return node.stored(Array(shape, numbers), name).tensor();
}

class Kernel {
 public:
  explicit Kernel(Node& node)
      : node_(node),
        type_(node.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"})),
        parameters_(read_doubles(node, "kernel_params")),
        vectors_(read_doubles(node, "support_vectors")) {
    parameters_.resize(3);
  }

  /// As [rows, vectors]. The owner scales the vectors, and for RBF moves them to around zero.
  Tensor of(const Value& rows, std::int64_t count) {
    const std::int64_t features = fixed(rows.dims()[1]);
    require(count > 0 && times(count, features) == std::ssize(vectors_),
            "it has {} numbers, for {} support vectors of {} features", vectors_.size(), count,
            features);
    const double gamma = type_ == "LINEAR" ? 1 : parameters_[0], degree = parameters_[2];
    require(gamma >= 0, "its gamma is negative");
    Doubles centre(features), columns(vectors_.size()),
        offsets(count, type_ == "POLY" || type_ == "SIGMOID" ? parameters_[1] : 0);
    for (std::size_t i = 0; type_ == "RBF" && i < vectors_.size(); ++i)
      centre[i % features] += vectors_[i] / static_cast<double>(count);
    for (std::size_t i = 0; i < vectors_.size(); ++i) {
      const double number = (vectors_[i] - centre[i % features]) * std::sqrt(gamma);
      columns[i % features * count + i / features] = type_ == "RBF" ? 2 * number : number;
      if (type_ == "RBF") offsets[i / features] -= number * number;
    }
    const Value moved =
        subtract(cast(rows, DType::float64), node_.stored(array_of_list(centre), "centre"));
    const Tensor x = multiply_finely(moved, node_.stored(array_of_list(Doubles{std::sqrt(gamma)}),
                                                         "kernel_params"))
                         .tensor();
    const Tensor products =
        matmul(x, stored_doubles(node_, {features, count}, columns, "support_vectors"));
    const Tensor inner = products + stored_doubles(node_, {count}, offsets, "offsets");
    if (type_ == "RBF") return exp(inner - sum(x * x, {1}, KeepDims::yes));
    if (type_ == "SIGMOID") return tanh(inner);
    require(type_ == "LINEAR" || (degree >= 1 && degree <= 16 && degree == std::floor(degree)),
            "its degree must be a whole number from 1 to 16");
    return type_ == "POLY" ? pow(inner, degree) : inner;
  }

 private:
  Node& node_;
  std::string_view type_;
  /// gamma, coef0 and the degree.
  Doubles parameters_;
  Doubles vectors_;
};

/// The classes i < j, in LIBSVM's order.
std::vector<std::pair<std::int64_t, std::int64_t>> pairs_of(std::int64_t classes) {
  std::vector<std::pair<std::int64_t, std::int64_t>> pairs;
  for (std::int64_t i = 0; i < classes; ++i) {
    for (std::int64_t j = i + 1; j < classes; ++j) pairs.emplace_back(i, j);
  }
  return pairs;
}

/// As [vectors, pairs], which hides how many vectors each class has.
Doubles coefficients_of_pairs(const Doubles& coefficients, const Integers& sizes,
                              std::int64_t vectors) {
  const auto pairs = pairs_of(std::ssize(sizes));
  ImportLimits::current().count_known(vectors * std::ssize(pairs));
  Integers starts(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), std::int64_t{0});
  Doubles matrix(vectors * pairs.size());
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    const auto [i, j] = pairs[pair];
    for (const auto& [own, row] : {std::pair(i, j - 1), std::pair(j, i)}) {
      for (std::int64_t vector = starts[own]; vector < starts[own] + sizes[own]; ++vector)
        matrix[vector * pairs.size() + pair] = coefficients[row * vectors + vector];
    }
  }
  return matrix;
}

/// [rows, i, j] is what `first` has for the pair of i < j, 1 less that for i > j, and else zero.
Tensor by_both_classes(const Tensor& first, std::int64_t classes) {
  const auto pairs = pairs_of(classes);
  Integers places(classes * classes, 2 * std::ssize(pairs));
  for (std::int64_t pair = 0; const auto& [i, j] : pairs) {
    places[i * classes + j] = pair;
    places[j * classes + i] = std::ssize(pairs) + pair++;
  }
  return take(pad(tercet::concatenate({first, 1 - first}, 1), {0, 0}, {0, 1}),
              Array({classes, classes}, places), 1);
}

/// By the second method of Wu, Lin and Weng: the solution of (Q + 1) p = 1, scaled to a sum of 1.
/// That matrix is positive definite, so elimination needs no pivoting.
Tensor coupled(const Tensor& first, std::int64_t classes) {
  if (classes == 2) return tercet::concatenate({first, 1 - first}, 1);
  Doubles ones(classes * classes);
  for (std::int64_t i = 0; i < classes; ++i) ones[i * classes + i] = 1;
  const Tensor identity = constant(Array({classes, classes}, ones));
  const Tensor wins = by_both_classes(first, classes), losses = transpose(wins, {0, 2, 1});
  const Tensor diagonal = identity * sum(losses * losses, {2}, KeepDims::yes);
  Tensor system = pad(diagonal - wins * losses, {0, 0, 0}, {0, 0, 1}) + 1;
  for (std::int64_t i = 0; i < classes; ++i) {
    const Tensor row = slice(system, 1, i, i + 1), column = slice(system, 2, i, i + 1);
    const Tensor scaled = row * reciprocal(slice(row, 2, i, i + 1));
    system = system - (column - slice(identity, 1, i, i + 1)) * scaled;
  }
  const Tensor solution = reshape(slice(system, 2, classes), {first.dims()[0], classes});
  return solution * reciprocal(sum(solution, {1}, KeepDims::yes));
}

}  // namespace

Values import_svm_regressor(Node& node) {
  Kernel kernel(node);
  const Doubles coefficients = read_doubles(node, "coefficients"), rho = read_doubles(node, "rho");
  const std::int64_t vectors = node.integer("n_supports").value_or(0);
  const bool is_one_class = node.flag("one_class");
  node.choice("post_transform", {"NONE"});
  const Value rows = read_rows(node);
  require(rho.size() == 1 &&
              std::ssize(coefficients) == (vectors > 0 ? vectors : fixed(rows.dims()[1])),
          "it needs one rho, and a coefficient for each support vector");
  const Tensor terms = vectors > 0 ? kernel.of(rows, vectors) : cast(rows, DType::float64).tensor();
  const Tensor products = matmul(
      terms, stored_doubles(node, {std::ssize(coefficients), 1}, coefficients, "coefficients"));
  const Tensor scores = products + stored_doubles(node, {1}, rho, "rho");
  return {
      tercet::cast(is_one_class ? greater(scores, constant(Array::scalar(0.0))) * 2 - 1 : scores,
                   DType::float32)};
}

Values import_svm_classifier(Node& node) {
  Kernel kernel(node);
  const Doubles coefficients = read_doubles(node, "coefficients"), rho = read_doubles(node, "rho");
  const Doubles slopes = read_doubles(node, "prob_a"), shifts = read_doubles(node, "prob_b");
  const Integers sizes = node.required(&Node::integers, "vectors_per_class");
  const Array labels = read_labels(node, "classlabels_ints");
  const std::string_view transform = read_transform(node);
  const Value rows = read_rows(node);
  const std::int64_t classes = labels.size(), pairs = classes * (classes - 1) / 2;
  require(classes >= 2 && classes <= most_svm_classes && std::ssize(sizes) == classes &&
              std::ranges::all_of(
                  sizes,
                  [&](std::int64_t size) { return size >= 0 && size <= std::ssize(coefficients); }),
          "it needs 2 to {} classes, and the number of support vectors of each", most_svm_classes);
  const std::int64_t vectors = std::reduce(sizes.begin(), sizes.end());
  require(std::ssize(coefficients) == (classes - 1) * vectors && std::ssize(rho) == pairs &&
              slopes.size() == shifts.size() && (slopes.empty() || slopes.size() == rho.size()),
          "its coefficients do not go with its {} classes", classes);

  const Tensor terms = kernel.of(rows, vectors);
  const Tensor products = matmul(
      terms, stored_doubles(node, {vectors, pairs},
                            coefficients_of_pairs(coefficients, sizes, vectors), "coefficients"));
  const Tensor decisions = products + stored_doubles(node, {pairs}, rho, "rho");
  const Tensor wins = astype(greater(decisions, constant(Array::scalar(0.0))), DType::int64);
  const Value label = best_label(node, labels, sum(by_both_classes(wins, classes), {2}));
  Tensor scores = classes == 2 ? tercet::concatenate({-decisions, decisions}, 1) : decisions;
  if (!slopes.empty()) {
    const Tensor sloped = decisions * stored_doubles(node, {pairs}, slopes, "prob_a");
    scores = coupled(sigmoid(-(sloped + stored_doubles(node, {pairs}, shifts, "prob_b"))), classes);
  }
  return {label, cast(transformed(scores, transform), DType::float32)};
}

}  // namespace tercet::onnx
