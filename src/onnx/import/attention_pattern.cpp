#include "onnx/import/attention_pattern.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/shapes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"

namespace tercet::onnx {
namespace {

bool is_computed_matrix(const Value& x) {
  return !x.known() && !x.repeated() && !x.factored() && is_real(x) && x.rank() >= 2;
}

bool have_same_matrices(const Dims& x, const Dims& y) {
  return x.size() >= 2 && y.size() >= 2 && std::equal(x.end() - 2, x.end(), y.end() - 2);
}

}  // namespace

std::optional<Tensor> AttentionPattern::match(const GraphNode& node, const Value& result) {
  const auto is_missing = [&](const std::string& name) {
    return !name.empty() && !scope_.values.contains(name);
  };
  if (node.inputs.empty() || node.inputs[0].empty() || node.outputs.empty() || result.layer() ||
      std::ranges::any_of(node.inputs, is_missing)) {
    return std::nullopt;
  }
  const std::string &first = node.inputs[0], &name = node.outputs[0];
  if (node.type == "IsNaN") tested_.emplace(name, first);
  if (result.dtype() == DType::boolean) note_diagonal(node, result);
  if (!is_computed_matrix(result)) return std::nullopt;

  if (is_one_of(node, {"Div", "Mul"})) note_factor(node, result);
  if (node.type == "Transpose") note_transpose(node);
  if (node.type == "Add") note_sum(node, result);
  if (node.type == "Where") note_choice(node, result);
  if (is_one_of(node, {"Cast", "Dropout", "Identity"}) && products_.contains(first))
    products_.emplace(name, products_.at(first));
  if (node.type == "Softmax" && scores_in(first) != nullptr) {
    const std::int64_t axis = integer_attribute(node, "axis").value_or(node.opset < 13 ? 1 : -1);
    if (axis == -1 || axis == result.rank() - 1)
      products_.emplace(name, products_.at(first)).first->second.normalized = first;
  }
  if (node.type != "MatMul" || !is_computed_matrix(value_of(first)) ||
      !is_computed_matrix(value_of(node.inputs[1]))) {
    return std::nullopt;
  }
  if (const Product* weights = weights_in(first)) {
    const std::optional<Tensor> fused = attended(*weights, value_of(node.inputs[1]));
    return fused ? std::optional(cast(*fused, result.dtype())) : std::nullopt;
  }
  if (!result.dims().back().is_open() && !result.dims().end()[-2].is_open() &&
      !value_of(first).dims().back().is_open()) {
    products_.emplace(name, Product{view_of(first), view_of(node.inputs[1])});
  }
  return std::nullopt;
}

AttentionPattern::View AttentionPattern::view_of(const std::string& name) const {
  if (const auto found = views_.find(name); found != views_.end()) return found->second;
  Axes order(value_of(name).rank());
  std::iota(order.begin(), order.end(), 0);
  return {value_of(name), order};
}

const AttentionPattern::Product* AttentionPattern::scores_in(const std::string& name) const {
  const auto found = products_.find(name);
  return found == products_.end() || found->second.normalized ? nullptr : &found->second;
}

const AttentionPattern::Product* AttentionPattern::weights_in(const std::string& name) const {
  const auto found = products_.find(name);
  return found == products_.end() || !found->second.normalized ? nullptr : &found->second;
}

void AttentionPattern::note_factor(const GraphNode& node, const Value& result) {
  if (masks_.meets_mask(node)) return;
  const std::size_t index = node.type == "Mul" && value_of(node.inputs[0]).known() ? 1 : 0;
  const std::string& name = node.inputs[index];
  const double number = public_number(value_of(node.inputs[1 - index])).value_or(0);
  const double factor = node.type == "Mul" ? number : 1 / number;
  if (!(factor > 0 && std::isfinite(factor)) || !is_computed_matrix(value_of(name)) ||
      value_of(name).dims() != result.dims()) {
    return;
  }
  views_.emplace(node.outputs[0], view_of(name)).first->second.factor *= factor;
  if (const Product* scores = scores_in(name); scores != nullptr && !scores->bias)
    products_.emplace(node.outputs[0], *scores).first->second.factor *= factor;
}

void AttentionPattern::note_transpose(const GraphNode& node) {
  const auto found = std::ranges::find(node.attributes, "perm", &Attribute::name);
  if (found == node.attributes.end() || !is_computed_matrix(value_of(node.inputs[0]))) return;
  View view = view_of(node.inputs[0]);
  Axes order = std::get<Integers>(found->value);
  for (std::int64_t& axis : order) axis = view.order.at(axis < 0 ? axis + std::ssize(order) : axis);
  view.order = order;
  views_.emplace(node.outputs[0], view);
}

void AttentionPattern::note_sum(const GraphNode& node, const Value& result) {
  const std::size_t index = scores_in(node.inputs[0]) != nullptr ? 0 : 1;
  const Product* scores = scores_in(node.inputs[index]);
  const std::optional<Value> term = masks_.without_mask(node, 1 - index);
  if (scores == nullptr || !term || value_of(node.inputs[index]).dims() != result.dims()) return;
  std::optional<Value>& bias = products_.emplace(node.outputs[0], *scores).first->second.bias;
  const Value& elements = term->unrepeated();
  const auto is_zero = [](double x) { return x == 0; };
  if (elements.is_public() &&
      std::ranges::all_of(elements.known()->array.to_vector<double>(), is_zero))
    return;
  bias = bias ? add(*bias, *term) : *term;
}

/// Either a mask's number in place of some scores, or zero in place of weights that are NaN.
void AttentionPattern::note_choice(const GraphNode& node, const Value& result) {
  const auto tested = tested_.find(node.inputs[0]);
  const bool clears = tested != tested_.end() && tested->second == node.inputs[2] &&
                      public_number(value_of(node.inputs[1])) == 0;
  for (const std::size_t index : {1, 2}) {
    const std::string& name = node.inputs[index];
    const Product* product = clears && index == 2                ? weights_in(name)
                             : masks_.is_choice(node.outputs[0]) ? scores_in(name)
                                                                 : nullptr;
    if (product != nullptr && value_of(name).dims() == result.dims())
      products_.emplace(node.outputs[0], *product);
  }
}

void AttentionPattern::note_diagonal(const GraphNode& node, const Value& result) {
  const bool is_conjunction = node.type == "And";
  if (!is_conjunction && node.type != "Expand" && !scope_.gives_its_input(node, result)) return;
  for (const std::string& name : std::span(node.inputs).first(is_conjunction ? 2 : 1)) {
    if (!have_same_matrices(value_of(name).dims(), result.dims())) continue;
    const std::optional<std::int64_t> diagonal =
        diagonals_.contains(name) ? diagonals_.at(name) : diagonal_of(value_of(name));
    if (diagonal) diagonals_.emplace(node.outputs[0], *diagonal);
  }
}

std::optional<Tensor> AttentionPattern::attended(const Product& weights, const Value& values) {
  const double scale = weights.left.factor * weights.right.factor * weights.factor;
  if (!(scale > 0 && std::isfinite(scale))) return std::nullopt;
  Axes order = weights.right.order;
  std::swap(order.back(), order.end()[-2]);
  Scores scores{transpose(weights.left.source, weights.left.order),
                transpose(weights.right.source, order), scale, weights.bias};
  scores.mask = masks_.of_attention(weights.normalized.value());
  const std::string condition = masks_.condition_of(weights.normalized.value());
  if (scores.mask && diagonals_.contains(condition))
    scores.mask->diagonal = diagonals_.at(condition);
  return attend(scores, values);
}

}  // namespace tercet::onnx
