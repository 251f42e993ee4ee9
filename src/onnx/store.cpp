#include "onnx/store.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/uses.h"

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
    if (node.type.starts_with("ai.onnx.ml.") && !node.outputs.empty()) {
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

Store::Store(const Graph& graph, const ModelOptions& options, PlanBuilder& builder)
    : options_(options),
      builder_(builder),
      scales_(find_scales(graph)),
      masks_(find_mask_paths(graph).entering) {
  for (const std::string& name : options.make_secret) require_stored(graph, name);
  for (const std::string& name : options.make_public) {
    require_stored(graph, name);
    require(!contains(options.make_secret, name), "the tensor {} cannot be both secret and public",
            in_quotes(name));
  }
}

Value Store::admit(const std::string& name, const Array& array) {
  const bool looks_secret =
      is_floating(array.dtype()) && !array.shape().empty() && !scales_.contains(name);
  const bool is_secret =
      looks_secret ? !contains(options_.make_public, name) : contains(options_.make_secret, name);
  if (!is_secret) {
    published_.push_back({name, array.dtype(), array.shape()});
    return Value(Known{array});
  }
  // What may be a mask is judged when it is used.
  if (const auto position = masks_.contains(name) ? std::nullopt : find_non_finite(array)) {
    refuse("the weight {} is NaN or infinite at {}", in_quotes(name), *position);
  }
  return Value(Known{array, Secret{name, std::bind_front(&Store::make_weight, this)}});
}

Tensor Store::make_weight(const Array& array, const std::string& source) {
  Tensor input = builder_.input(fmt::format("weight{}", weights_.size()), array.dtype(),
                                to_dims(array.shape()), "owner");
  weights_.push_back({array, source, input});
  return input;
}

}  // namespace tercet::onnx
