#include "onnx/import/weights.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/import/uses.h"

namespace tercet::onnx {
namespace {

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

void require_stored(const Graph& graph, const std::string& name) {
  const auto stores_it = [&](const GraphNode& node) {
    const auto is_named = [&](const Attribute& attribute) {
      return name == node.outputs[0] + "." + attribute.name;
    };
    const bool stores_attributes =
        node.type.starts_with("ai.onnx.ml.") ||
        is_one_of(node, {"Clip", "Gemm", "Pad", "ThresholdedRelu", "com.microsoft.QGemm"});
    if (stores_attributes && !node.outputs.empty()) {
      return std::ranges::any_of(node.attributes, is_named);
    }
    return (node.type == "Constant" || node.type == "ConstantOfShape") &&
           contains(node.outputs, name);
  };
  require(graph.initializers.contains(name) || std::ranges::any_of(graph.nodes, stores_it),
          "the model {} stores no tensor {}; name an initializer, or the output of a Constant node",
          graph.path.string(), in_quotes(name));
}

}  // namespace

Tensor Weight::placed(const std::function<Tensor(const Array&)>& place) const {
  try {
    return place(array);
  } catch (const Error& error) {
    fail(error.failure(), "the weight made from {}: {}", in_quotes(source), error.what());
  }
}

Weights::Weights(const Graph& graph, const ModelOptions& options, Publicity publicity,
                 PlanBuilder& builder)
    : options_(options),
      publicity_(publicity),
      builder_(builder),
      scales_(find_scales(graph)),
      quantized_(find_quantized(graph)),
      formula_numbers_(find_formula_numbers(graph)),
      masks_(find_mask_paths(graph)) {
  for (const std::string& name : options.make_secret) require_stored(graph, name);
  for (const std::string& name : options.make_public) {
    require_stored(graph, name);
    require(!contains(options.make_secret, name), "the tensor {} cannot be both secret and public",
            in_quotes(name));
  }
}

/// 0, 1 and -1, and what stands for no bound or for a masked score.
bool Weights::is_plain_constant(const std::string& name, const Array& array) const {
  if (array.size() != 1) return array.size() == 0;
  const double number = array.to_vector<double>()[0];
  const double last = is_floating(array.dtype()) ? std::numeric_limits<float>::max() : 0x1p63;
  const bool masks = number <= -1e9 || number == -1e4 || number == -65504;
  return number == 0 || std::fabs(number) == 1 || !(std::fabs(number) < last) ||
         (masks && masks_.entering.contains(name));
}

Value Weights::admit(const std::string& name, const Array& array) {
  const StoredTensor tensor{name, array.dtype(), array.shape()};
  const bool is_named_secret = contains(options_.make_secret, name);
  const bool may_be_public = !is_named_secret && !quantized_.contains(name) &&
                             (!is_floating(array.dtype()) || array.shape().empty());
  // Exporters write the 0 and the -inf of a mask, and the 1 of a reciprocal, with an axis too.
  const bool is_formula_number = !is_named_secret && publicity_ == Publicity::by_use &&
                                 formula_numbers_.contains(name) && is_floating(array.dtype()) &&
                                 is_plain_constant(name, array);
  if (is_formula_number || contains(options_.make_public, name) ||
      (scales_.contains(name) && !is_named_secret) ||
      (may_be_public && (publicity_ == Publicity::by_type || is_plain_constant(name, array)))) {
    published_.push_back(tensor);
    return Value(Known{array});
  }
  // What may be a mask is judged when it is used.
  const bool may_be_mask = masks_.entering.contains(name) || masks_.entering_negated.contains(name);
  if (const auto position = may_be_mask ? std::nullopt : find_non_finite(array)) {
    refuse("the weight {} is NaN or infinite at {}", in_quotes(name), *position);
  }
  if (!may_be_public) return Value(Known{array, Secret{name, this}});
  lineages_.push_back({tensor});
  return Value(Known{array, Secret{name, this, lineages_.size() - 1}});
}

Value Weights::publish(const Value& value) {
  const std::optional<Secret> secret = value.secret();
  if (!secret || !secret->lineage)
    fail(Failure::other, "a secret tensor was about to be published");
  for (std::vector left{*secret->lineage}; !left.empty();) {
    const Lineage lineage = std::exchange(lineages_[left.back()], {});
    left.pop_back();
    left.insert(left.end(), lineage.parents.begin(), lineage.parents.end());
    if (lineage.tensor) published_.push_back(*lineage.tensor);
  }
  return Value(Known{value.known()->array, std::nullopt, value.known()->batched});
}

std::size_t Weights::join(std::size_t first, std::size_t second) {
  lineages_.push_back({std::nullopt, {second, first}});
  return lineages_.size() - 1;
}

Tensor Weights::make_weight(const Array& array, const std::string& source) {
  Tensor input = builder_.input(fmt::format("weight{}", weights_.size()), array.dtype(),
                                to_dims(array.shape()), "owner");
  weights_.push_back({array, source, input});
  return input;
}

}  // namespace tercet::onnx
