#include "onnx/import/uses.h"

#include <algorithm>
#include <map>

#include "onnx/file/tensors.h"

namespace tercet::onnx {
namespace {

/// So that each node comes after all that use its outputs.
std::vector<const GraphNode*> last_first(const Graph& graph) {
  std::vector<const GraphNode*> nodes;
  nodes.reserve(graph.nodes.size());
  for (const GraphNode& node : graph.nodes) nodes.push_back(&node);
  std::ranges::reverse(nodes);
  return nodes;
}

bool casts_to_bool(const GraphNode& node) {
  return node.type == "Cast" &&
         dtype_for(integer_attribute(node, "to").value_or(0)) == DType::boolean;
}

bool makes_one_of(const GraphNode& node, const std::set<std::string>& names) {
  return std::ranges::any_of(
      node.outputs, [&](const std::string& name) { return !name.empty() && names.contains(name); });
}

/// Fills in `negated` and `entering_negated`.
void find_negated(const Graph& graph, MaskPaths& paths) {
  std::set<std::string> signed_uses;
  for (const Declaration& output : graph.outputs) signed_uses.insert(output.name);
  for (const GraphNode* node : last_first(graph)) {
    const bool is_negated =
        makes_one_of(*node, paths.entering_negated) && !makes_one_of(*node, signed_uses);
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      if (mask_use(*node, i) == MaskUse::ignores) continue;
      const bool passes = is_negated && passes_sign(*node, i);
      const bool negates = paths.negating.contains(node) && i + 1 == node->inputs.size();
      if (passes) paths.negated.insert(node);
      (passes || negates ? paths.entering_negated : signed_uses).insert(node->inputs[i]);
    }
  }
}

}  // namespace

bool is_one_of(const GraphNode& node, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, node.type) != types.end();
}

std::optional<std::int64_t> integer_attribute(const GraphNode& node, std::string_view name) {
  const auto found = std::ranges::find(node.attributes, name, &Attribute::name);
  if (found == node.attributes.end()) return std::nullopt;
  const auto* value = std::get_if<std::int64_t>(&found->value);
  return value == nullptr ? std::nullopt : std::optional(*value);
}

std::set<std::string> find_scales(const Graph& graph) {
  std::map<std::string, bool> only_scales;
  for (const Declaration& output : graph.outputs) only_scales[output.name] = false;
  const auto is_scale = [&](const std::string& name) {
    return only_scales.contains(name) && only_scales.at(name);
  };
  for (const GraphNode* node : last_first(graph)) {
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

std::set<std::string> find_quantized(const Graph& graph) {
  // A weight's scale meets that of a dynamically quantized tensor, or an integer product, in a Mul.
  std::set<std::string> partners;
  const auto is_partner = [&](const std::string& name) { return partners.contains(name); };
  for (const GraphNode& node : graph.nodes) {
    if (node.type == "DynamicQuantizeLinear" && node.outputs.size() > 1)
      partners.insert(node.outputs[1]);
    if (is_one_of(node, {"ConvInteger", "MatMulInteger"}) ||
        (is_one_of(node, {"Cast", "Identity"}) && std::ranges::any_of(node.inputs, is_partner))) {
      partners.insert(node.outputs[0]);
    }
  }
  partners.erase("");
  std::set<std::string> names;
  for (const GraphNode* node : last_first(graph)) {
    const bool is_quantized =
        node->type.ends_with("uantizeLinear") || node->type.find("QLinear") != std::string::npos ||
        is_one_of(*node, {"ConvInteger", "MatMulInteger", "com.microsoft.QGemm"});
    const bool takes_scale = node->type == "Mul" && std::ranges::any_of(node->inputs, is_partner);
    if (is_quantized || takes_scale) {
      names.insert(node->inputs.begin(), node->inputs.end());
    } else if (!node->inputs.empty() && makes_one_of(*node, names) &&
               is_one_of(*node, {"Cast", "CastLike", "Expand", "Identity", "Reshape", "Squeeze",
                                 "Unsqueeze"})) {
      names.insert(node->inputs[0]);
    }
  }
  return names;
}

std::set<std::string> find_formula_numbers(const Graph& graph) {
  std::set<std::string> names, others;
  for (const Declaration& output : graph.outputs) others.insert(output.name);
  for (const GraphNode& node : graph.nodes) {
    if (node.type == "Constant") names.insert(node.outputs.begin(), node.outputs.end());
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.type != (i == 0 ? "Div" : "Where")) others.insert(node.inputs[i]);
    }
  }
  std::erase_if(names, [&](const std::string& name) { return others.contains(name); });
  return names;
}

MaskUse mask_use(const GraphNode& node, std::size_t input) {
  const auto use_if = [](bool condition, MaskUse use) { return condition ? use : MaskUse::none; };
  if (is_one_of(node, {"Shape", "Size"}) || (node.type == "CastLike" && input == 1)) {
    return MaskUse::ignores;
  }
  if (is_one_of(node,
                {"Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less", "LessOrEqual"})) {
    return MaskUse::compares;
  }
  if (casts_to_bool(node)) return MaskUse::compares;
  if (is_one_of(node, {"LogSoftmax", "Softmax"})) return MaskUse::normalizes;
  if (is_one_of(node, {"Add", "Sub", "Sum"}))
    return use_if(input == 0 || node.type != "Sub", MaskUse::shifts);
  if (is_one_of(node, {"Div", "Mul"}))
    return use_if(input == 0 || node.type == "Mul", MaskUse::scales);
  if (is_one_of(node, {"Clip", "Concat", "Max", "Min"})) return MaskUse::copies;
  if (node.type == "Attention") return use_if(input == 3, MaskUse::normalizes);
  if (node.type == "Where") return use_if(input > 0, MaskUse::copies);
  if (node.type == "Pad") return use_if(input == 0 || input == 2, MaskUse::copies);
  const bool moves =
      is_one_of(node, {"Cast", "CastLike", "Dropout", "Expand", "Flatten", "Gather",
                       "GatherElements", "GatherND", "Identity", "Reshape", "Slice", "Split",
                       "Squeeze", "Tile", "Transpose", "Trilu", "Unsqueeze"});
  return use_if(moves && input == 0, MaskUse::copies);
}

bool passes_sign(const GraphNode& node, std::size_t input) {
  const MaskUse use = mask_use(node, input);
  return (use == MaskUse::shifts || use == MaskUse::scales || use == MaskUse::copies) &&
         !is_one_of(node, {"Clip", "Max", "Min", "Pad", "Sub"});
}

MaskPaths find_mask_paths(const Graph& graph) {
  std::set<std::string> escaping;
  for (const Declaration& output : graph.outputs) escaping.insert(output.name);
  MaskPaths paths;
  for (const GraphNode* node : last_first(graph)) {
    const bool escapes = makes_one_of(*node, escaping);
    const bool leads_on = makes_one_of(*node, paths.entering);
    if (leads_on && !escapes && is_one_of(*node, {"Neg", "Sub"})) paths.negating.insert(node);
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      const MaskUse use = mask_use(*node, i);
      if (use == MaskUse::ignores || use == MaskUse::compares) continue;
      if (use == MaskUse::none || (use != MaskUse::normalizes && escapes)) {
        escaping.insert(node->inputs[i]);
      } else if (use == MaskUse::normalizes || leads_on) {
        paths.nodes.insert(node);
        paths.entering.insert(node->inputs[i]);
      }
    }
  }
  find_negated(graph, paths);
  return paths;
}

}  // namespace tercet::onnx
