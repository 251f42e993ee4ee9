#include "onnx/uses.h"

#include <algorithm>
#include <initializer_list>
#include <map>

namespace tercet::onnx {
namespace {

bool is_one_of(const GraphNode& node, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, node.type) != types.end();
}

}  // namespace

std::set<std::string> find_scales(const Graph& graph) {
  std::map<std::string, bool> only_scales;
  for (const Declaration& output : graph.outputs) only_scales[output.name] = false;
  const auto is_scale = [&](const std::string& name) {
    return only_scales.contains(name) && only_scales.at(name);
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool passes_on = is_one_of(*node, {"Cast", "Concat", "Div", "Identity", "Mul", "Reshape",
                                             "Squeeze", "Unsqueeze"}) &&
                           node->outputs.size() == 1 && is_scale(node->outputs[0]);
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      bool& verdict = only_scales.emplace(node->inputs[i], true).first->second;
      verdict = verdict && (passes_on || (i > 0 && is_one_of(*node, {"Resize", "Upsample"})));
    }
  }
  std::set<std::string> names;
  for (const auto& [name, verdict] : only_scales) {
    if (verdict) names.insert(name);
  }
  return names;
}

}  // namespace tercet::onnx
