#include "onnx/file/functions.h"

#include <set>

#include "base/require.h"

namespace tercet::onnx {
namespace {

constexpr int deepest_call = 32;
constexpr std::int64_t most_inlined_nodes = 1 << 18, most_inlined_bytes = 1 << 27;

/// About the memory that it takes.
template <class T>
std::size_t footprint(const T& value) {
  std::size_t bytes = sizeof(T);
  if constexpr (requires { value.begin(); }) {
    for (const auto& element : value) bytes += footprint(element);
  }
  return bytes;
}

class Inliner {
 public:
  Inliner(const Graph& graph, const Functions& functions) : functions_(functions) {
    for (const Declaration& input : graph.inputs) taken_.insert(input.name);
    for (const auto& [name, tensor] : graph.initializers) taken_.insert(name);
    for (const GraphNode& node : graph.nodes)
      taken_.insert(node.outputs.begin(), node.outputs.end());
  }

  void add(GraphNode node, int depth = 0) {
    const auto found = functions_.find({node.type, node.overload});
    if (found == functions_.end()) return nodes_.push_back(std::move(node));
    require(depth < deepest_call,
            "its function {} calls itself, or lies more than {} calls deep; inline the model's "
            "functions before you export it",
            in_quotes(node.type), deepest_call);
    expand(node, found->second, depth + 1);
  }

  std::vector<GraphNode> take_nodes() { return std::move(nodes_); }

 private:
  /// One call's names for its function's tensors, and the attributes that it gives.
  struct Frame {
    std::string prefix;
    std::map<std::string, std::string> names = {{"", ""}};
    std::map<std::string, const Attribute*> given = {};
  };

  void expand(const GraphNode& call, const Function& function, int depth) {
    require(call.inputs.size() <= function.inputs.size() &&
                call.outputs.size() <= function.outputs.size(),
            "a call of its function {} has too many inputs or outputs", in_quotes(call.type));
    Frame frame{(call.name.empty() && !call.outputs.empty() ? call.outputs[0] : call.name) + "/"};
    for (const Attribute& attribute : call.attributes) {
      require(function.attributes.contains(attribute.name), "its function {} has no attribute {}",
              in_quotes(call.type), in_quotes(attribute.name));
      frame.given.emplace(attribute.name, &attribute);
    }
    for (std::size_t i = 0; i < function.inputs.size(); ++i)
      frame.names.emplace(counted(function.inputs[i]),
                          counted(i < call.inputs.size() ? call.inputs[i] : ""));
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i].empty()) continue;
      const auto [entry, is_new] =
          frame.names.emplace(counted(function.outputs[i]), call.outputs[i]);
      if (is_new) continue;
      // The function hands back an input, or one result twice.
      count_node();
      nodes_.push_back({call.name, "Identity", {counted(entry->second)}, {call.outputs[i]}, {}, 1});
    }
    for (const GraphNode& node : function.nodes) add(instance_of(node, function, frame), depth);
  }

  GraphNode instance_of(const GraphNode& node, const Function& function, Frame& frame) {
    count_node();
    GraphNode copy{counted(node.name.empty() ? "" : frame.prefix + node.name),
                   counted(node.type),
                   {},
                   {},
                   {},
                   node.opset,
                   counted(node.overload)};
    for (const std::string& name : node.inputs) copy.inputs.push_back(renamed(name, frame));
    for (const std::string& name : node.outputs) copy.outputs.push_back(renamed(name, frame));
    for (const Attribute& attribute : node.attributes) {
      const std::string name = counted(attribute.name);
      if (const Attribute* source = source_of(attribute, function, frame)) {
        std::visit([&](const auto& value) { counted(value); }, source->value);
        copy.attributes.push_back({name, source->value});
      }
    }
    return copy;
  }

  /// Null if it refers to one that the call leaves out, and that has no default.
  const Attribute* source_of(const Attribute& attribute, const Function& function,
                             const Frame& frame) {
    const std::string reference = counted(attribute.reference);
    if (reference.empty()) return &attribute;
    if (frame.given.contains(reference)) return frame.given.at(reference);
    const auto declared = function.attributes.find(reference);
    require(declared != function.attributes.end(),
            "a function refers to the attribute {}, which it does not declare",
            in_quotes(reference));
    const bool has_default = !std::holds_alternative<std::monostate>(declared->second.value);
    return has_default ? &declared->second : nullptr;
  }

  std::string renamed(const std::string& name, Frame& frame) {
    const auto [entry, is_new] = frame.names.emplace(counted(name), "");
    if (is_new) {
      entry->second = frame.prefix + name;
      while (!taken_.insert(counted(entry->second)).second) entry->second += '\'';
    }
    return counted(entry->second);
  }

  void count_node() {
    require(++node_count_ <= most_inlined_nodes, "its functions expand to more than {} nodes",
            most_inlined_nodes);
  }

  template <class T>
  T counted(const T& value) {
    bytes_ += static_cast<std::int64_t>(footprint(value));
    require(bytes_ <= most_inlined_bytes,
            "its functions expand to more than {} MiB of names and attributes",
            most_inlined_bytes >> 20);
    return value;
  }

  const Functions& functions_;
  std::set<std::string> taken_;
  std::vector<GraphNode> nodes_;
  std::int64_t node_count_ = 0, bytes_ = 0;
};

}  // namespace

void inline_functions(Graph& graph, const Functions& functions) {
  Inliner inliner(graph, functions);
  for (GraphNode& node : graph.nodes) inliner.add(std::move(node));
  graph.nodes = inliner.take_nodes();
}

}  // namespace tercet::onnx
