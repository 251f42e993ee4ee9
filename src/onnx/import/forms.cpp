#include "onnx/import/forms.h"

#include <algorithm>
#include <set>

#include "base/require.h"
#include "onnx/file/tensors.h"
#include "onnx/import/uses.h"

namespace tercet::onnx {
namespace {

bool has_attribute(const GraphNode& node, std::string_view name) {
  return std::ranges::count(node.attributes, name, &Attribute::name) > 0;
}

bool gives_labels(const GraphNode& node) {
  return node.type != "ai.onnx.ml.ZipMap" &&
         (has_attribute(node, "classlabels_strings") || has_attribute(node, "values_strings"));
}

bool casts_to(const GraphNode& node, std::int64_t type) {
  return node.type == "Cast" && integer_attribute(node, "to") == type;
}

/// Whether its result can have that form, if that input has it.
bool keeps_form(const GraphNode& node, std::size_t index, Form form) {
  if (moves_input(node, index)) return true;
  if (form >= Form::hash) return casts_to(node, string_type);
  return casts_to(node, float32_type) || casts_to(node, float64_type) ||
         (form == Form::order && has_attribute(node, "imputed_value_floats"));
}

}  // namespace

bool is_tree_ensemble(const GraphNode& node) {
  return node.type.starts_with("ai.onnx.ml.TreeEnsemble");
}

bool moves_input(const GraphNode& node, std::size_t index) {
  return node.type == "Concat" ||
         (index == 0 &&
          is_one_of(node, {"Flatten", "Gather", "Identity", "Reshape", "Slice", "Squeeze",
                           "Transpose", "Unsqueeze", "ai.onnx.ml.ArrayFeatureExtractor"}));
}

Forms::Forms(const Graph& graph) {
  find_texts(graph);
  find_encoded(graph, Form::order);
  find_encoded(graph, Form::marked);
}

void Forms::find_texts(const Graph& graph) {
  for (const Declaration& input : graph.inputs) {
    if (input.element_type == string_type) forms_[input.name] = Form::hash;
  }
  for (const auto& [name, tensor] : graph.initializers) {
    if (read_texts(tensor)) forms_[name] = Form::label;
  }
  for (const GraphNode& node : graph.nodes) {
    if (node.outputs.empty() || node.inputs.empty()) continue;
    if (is_text(node.inputs[0]) && keeps_form(node, 0, Form::hash))
      forms_[node.outputs[0]] = of(node.inputs[0]);
    if (gives_labels(node)) forms_[node.outputs[0]] = Form::label;
  }
}

/// From the last node back, so that all of a name's uses are known when its maker is met.
void Forms::find_encoded(const Graph& graph, Form form) {
  std::set<std::string> wanted, unsuited;
  for (const Declaration& output : graph.outputs) unsuited.insert(output.name);
  const auto suits = [&](const std::string& name) {
    return wanted.contains(name) && !unsuited.contains(name) && of(name) == Form::number;
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool passes_on =
        node->outputs.size() == 1 && keeps_form(*node, 0, form) && suits(node->outputs[0]);
    if (passes_on) forms_[node->outputs[0]] = form;
    const bool takes_it = form == Form::order ? is_tree_ensemble(*node)
                                              : has_attribute(*node, "imputed_value_floats");
    for (std::size_t index = 0; index < node->inputs.size() && node->type != "Shape"; ++index)
      (takes_it || (passes_on && keeps_form(*node, index, form)) ? wanted : unsuited)
          .insert(node->inputs[index]);
  }
  for (const Declaration& input : graph.inputs) {
    if ((input.element_type == float32_type || input.element_type == float64_type) &&
        suits(input.name))
      forms_[input.name] = form;
  }
}

Form Forms::of(const std::string& name) const {
  const auto found = forms_.find(name);
  return found == forms_.end() ? Form::number : found->second;
}

Encoding Forms::encoding_of(const std::string& input) const {
  return of(input) == Form::order    ? Encoding::float32_order
         : of(input) == Form::marked ? Encoding::marked_missing
         : is_text(input)            ? Encoding::text
                                     : Encoding::none;
}

void Forms::require_usable(const GraphNode& node) const {
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    const std::string& name = node.inputs[index];
    if (!is_text(name) && !is_text(node.inputs[0])) continue;
    if (keeps_form(node, index, Form::hash)) {
      require(of(name) == of(node.inputs[0]),
              "it cannot join an input's texts with anything but such texts");
    } else {
      require(!is_text(name) ||
                  is_one_of(node, {"Shape", "ai.onnx.ml.LabelEncoder", "ai.onnx.ml.OneHotEncoder"}),
              "it does not take strings, which may only be moved, or go to an encoder");
    }
  }
}

Array Forms::numbers_of(const std::vector<std::string>& texts, Form form) {
  std::vector<std::int64_t> numbers;
  for (const std::string& text : texts) {
    if (form == Form::label && places_.emplace(text, labels_.size()).second)
      labels_.push_back(text);
    numbers.push_back(form == Form::label ? places_.at(text)
                                          : encode_input(array_of_texts({}, {text}), Encoding::text)
                                                .to_vector<std::int64_t>()[0]);
  }
  return {{std::ssize(numbers)}, numbers};
}

}  // namespace tercet::onnx
