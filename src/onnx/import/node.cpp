#include "onnx/import/node.h"

#include <algorithm>
#include <utility>

#include "base/require.h"
#include "onnx/file/tensors.h"
#include "onnx/fold/sizes.h"

namespace tercet::onnx {
namespace {

/// Of a list of sizes, axes or bounds.
constexpr std::int64_t longest_structure = 1 << 16;

}  // namespace

bool Scope::has_one_use(const std::string& name) const {
  const auto [first, last] = users.equal_range(name);
  return first != last && std::next(first) == last;
}

bool Scope::gives_its_input(const GraphNode& node, const Value& result) const {
  if (!is_one_of(node, {"Cast", "Expand", "Identity", "Reshape", "Slice"})) return false;
  if (node.type == "Slice" && node.inputs.size() == 5 && !node.inputs[4].empty()) {
    const Known* steps = values.at(node.inputs[4]).known();
    const auto is_negative = [](std::int64_t step) { return step < 0; };
    if (steps == nullptr ||
        std::ranges::any_of(steps->array.to_vector<std::int64_t>(), is_negative))
      return false;
  }
  const Value& input = values.at(node.inputs[0]);
  return input.dims() == result.dims() && input.dtype() == result.dtype();
}

Node::Node(const GraphNode& node, Scope& scope)
    : node_(node),
      scope_(scope),
      attributes_read_(node.attributes.size()),
      inputs_read_(node.inputs.size()) {}

template <class T>
std::optional<T> Node::attribute(std::string_view name, std::string_view kind) {
  ensure(!attributes_closed_, "an ONNX rule read an attribute after an input");
  const auto found = std::ranges::find(node_.attributes, name, &Attribute::name);
  if (found == node_.attributes.end()) return std::nullopt;
  attributes_read_[found - node_.attributes.begin()] = true;
  if (const T* value = std::get_if<T>(&found->value)) return *value;
  report(fmt::format("the attribute {} must be {}", name, kind));
  return std::nullopt;
}

std::optional<std::int64_t> Node::integer(std::string_view name) {
  return attribute<std::int64_t>(name, "an integer");
}

std::optional<Integers> Node::integers(std::string_view name) {
  return attribute<Integers>(name, "a list of integers");
}

std::optional<float> Node::real(std::string_view name) { return attribute<float>(name, "a float"); }

std::optional<std::vector<float>> Node::reals(std::string_view name) {
  return attribute<std::vector<float>>(name, "a list of floats");
}

std::optional<std::string> Node::text(std::string_view name) {
  return attribute<std::string>(name, "a string");
}

std::optional<std::vector<std::string>> Node::texts(std::string_view name) {
  return attribute<std::vector<std::string>>(name, "a list of strings");
}

std::optional<Array> Node::tensor(std::string_view name) {
  const std::optional<TensorMessage> message = attribute<TensorMessage>(name, "a tensor");
  try {
    if (message) return read_tensor(*message, scope_.graph.path);
  } catch (const Error& error) {
    report(fmt::format("the attribute {}: {}", name, error.what()));
  }
  return std::nullopt;
}

bool Node::flag(std::string_view name, bool fallback) {
  const std::int64_t value = integer(name).value_or(fallback);
  if (value != 0 && value != 1) report(fmt::format("{} = {} is not supported", name, value));
  return value != 0;
}

std::string_view Node::choice(std::string_view name,
                              std::initializer_list<std::string_view> choices) {
  const std::optional<std::string> value = text(name);
  if (!value) return *choices.begin();
  const auto* found = std::ranges::find(choices, *value);
  if (found != choices.end()) return *found;
  report(fmt::format("{} = {} is not supported", name, in_quotes(*value)));
  return *choices.begin();
}

void Node::report_missing(std::string_view name) {
  report(fmt::format("the attribute {} is missing", name));
}

void Node::close_attributes() {
  if (std::exchange(attributes_closed_, true)) return;
  for (std::size_t i = 0; i < node_.attributes.size(); ++i) {
    if (attributes_read_[i]) continue;
    report(fmt::format("the attribute {} is not supported", printable(node_.attributes[i].name)));
  }
  const auto is_lost = [&](const std::string& name) {
    return !name.empty() && !scope_.values.contains(name);
  };
  if (!problems_.empty() || std::ranges::any_of(node_.inputs, is_lost)) throw Stop();
}

std::optional<Value> Node::optional_input(std::size_t index) {
  close_attributes();
  if (index >= node_.inputs.size() || node_.inputs[index].empty()) return std::nullopt;
  inputs_read_[index] = true;
  const auto found = substitutes_.find(index);
  Value value = found != substitutes_.end() ? found->second : scope_.values.at(node_.inputs[index]);
  const auto conversion = conversions_.extract(index);
  if (!conversion) return value;
  substitute(index, conversion.mapped()(value));
  return substitutes_.at(index);
}

Value Node::input(std::size_t index) {
  const std::optional<Value> value = optional_input(index);
  if (!value) refuse("its input {} is missing", index);
  return *value;
}

Value Node::foldable_input(std::size_t index) {
  const Value value = input(index);
  return scope_.folding == Folding::full ? value : value.tensor();
}

Values Node::inputs() {
  Values values{input(0)};
  for (std::size_t index = 1; index < input_count(); ++index) values.push_back(input(index));
  return values;
}

Value Node::structure(std::size_t index, std::string_view what) {
  Value value = input(index);
  require(value.known() != nullptr,
          "its {} must be stored in the model or follow from shapes, and cannot be computed from "
          "an input",
          what);
  if (value.is_publishable()) value = scope_.store.publish(value);
  if (const std::optional<Secret> secret = value.secret()) {
    refuse("its {} would reveal the secret tensor {}; make that tensor public if it may be known",
           what, in_quotes(secret->source));
  }
  require(value.known()->array.size() <= longest_structure, "its {} may have {} numbers, not {}",
          what, longest_structure, value.known()->array.size());
  return value;
}

std::optional<Integers> Node::optional_integers(std::size_t index, std::string_view what) {
  if (!optional_input(index)) return std::nullopt;
  return fixed(structure(index, what).sizes());
}

bool Node::is_used(std::size_t output) const {
  return output < output_count() && scope_.users.contains(node_.outputs[output]);
}

Value Node::record_or_defer(const Layer& layer) const {
  const bool foldable = layer.weights.known() && (!layer.bias || layer.bias->known());
  if (foldable && is_used(0) && scope_.has_one_use(node_.outputs[0])) {
    const GraphNode* user = scope_.users.find(node_.outputs[0])->second;
    if (user != nullptr && user->type == "BatchNormalization" &&
        user->inputs[0] == node_.outputs[0])
      return Value(layer);
  }
  return layer.record(layer);
}

Value Node::stored(const Array& array, std::string_view attribute) {
  close_attributes();
  require(output_count() != 0, "it has no output");
  const std::string& output = node_.outputs[0];
  return scope_.store.admit(attribute.empty() ? output : fmt::format("{}.{}", output, attribute),
                            array);
}

Value Node::stored_input(const Array& array, std::string_view attribute, std::size_t index) {
  const Value value = stored(array, attribute);
  const bool is_public = value.is_publishable() && scope_.public_uses.allow(node_, index, array);
  return is_public ? scope_.store.publish(value) : value;
}

void Node::finish(std::size_t outputs_made) {
  close_attributes();
  for (std::size_t index = 0; index < input_count(); ++index) {
    if (inputs_read_[index] || node_.inputs[index].empty()) continue;
    report(fmt::format("its input {} is not supported at opset {}", index, opset()));
  }
  for (std::size_t index = outputs_made; index < output_count(); ++index) {
    if (is_used(index)) report(fmt::format("its output {} is not supported", index));
  }
}

}  // namespace tercet::onnx
