#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// The parts of an ONNX file that say what it computes. Doc strings and metadata are left out.

namespace tercet::onnx {

/// An encoded TensorProto, for `read_tensor`.
struct TensorMessage {
  std::string_view bytes;
};

struct Attribute {
  std::string name;
  /// Nothing for a kind that no operator takes, such as a subgraph.
  std::variant<std::monostate, std::int64_t, float, std::string, std::vector<std::int64_t>,
               std::vector<float>, std::vector<std::string>, TensorMessage>
      value;
  /// Inside a function, the name of the function's attribute that gives the value.
  std::string reference = {};
};

struct GraphNode {
  std::string name;
  /// The operator's name, after its domain and a dot if that is not ONNX's own.
  std::string type;
  /// An empty name stands for an optional one that is left out.
  std::vector<std::string> inputs, outputs;
  std::vector<Attribute> attributes;
  /// That of the model, or of the function that it comes from.
  std::int64_t opset = 0;
  /// Tells functions of one name apart.
  std::string overload = {};
};

struct Dimension {
  /// Negative if it is symbolic.
  std::int64_t size = -1;
  std::string name;
};

struct Declaration {
  std::string name;
  /// A TensorProto.DataType, or 0 if it is not declared as a tensor.
  std::int64_t element_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct Graph {
  std::filesystem::path path;
  /// What each `TensorMessage` points into.
  std::unique_ptr<const std::string> file;
  /// Without those that have an initializer.
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  std::map<std::string, TensorMessage> initializers;
  /// Those that an output needs, with functions inlined. Each comes after the nodes that make its
  /// inputs.
  std::vector<GraphNode> nodes;
};

/// Nodes that no output needs. Their weights are inputs of a plan that Tercet 0.2 stored.
enum class UnneededNodes { dropped, kept };

/// Refuses a damaged file, a cycle, and a name that is undefined or defined twice.
Graph read_graph(const std::filesystem::path& path,
                 UnneededNodes unneeded = UnneededNodes::dropped);

/// A name from a file, made fit for a terminal.
std::string printable(std::string_view name);
/// The same, in double quotes.
std::string in_quotes(std::string_view name);

}  // namespace tercet::onnx
