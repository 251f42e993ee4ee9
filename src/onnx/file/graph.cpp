#include "onnx/file/graph.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <set>

#include "base/files.h"
#include "base/require.h"
#include "onnx/file/tensors.h"
#include "onnx/file/wire.h"

// Field numbers and names are those of onnx.proto.

namespace tercet::onnx {
namespace {

bool is_own_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

Attribute read_attribute(std::string_view message) {
  enum : std::uint32_t { name = 1, f, i, s, t, floats = 7, ints, strings, type = 20 };
  enum Kind : std::int64_t { real = 1, integer, text, tensor, reals = 6, integers, texts };
  Attribute attribute;
  std::int64_t kind = 0;
  float one_real = 0;
  std::int64_t one_integer = 0;
  std::string_view bytes;
  std::vector<float> many_reals;
  std::vector<std::int64_t> many_integers;
  std::vector<std::string> many_texts;
  Field::for_each(message, [&](Field& field) {
    if (field.number() == name) attribute.name = field.bytes();
    if (field.number() == type) kind = field.scalar<std::int64_t>();
    if (field.number() == f) one_real = field.scalar<float>();
    if (field.number() == i) one_integer = field.scalar<std::int64_t>();
    if (field.number() == s || field.number() == t) bytes = field.bytes();
    if (field.number() == floats) field.append_to(many_reals);
    if (field.number() == ints) field.append_to(many_integers);
    if (field.number() == strings) many_texts.emplace_back(field.bytes());
  });
  if (kind == real) attribute.value = one_real;
  if (kind == integer) attribute.value = one_integer;
  if (kind == text) attribute.value = std::string(bytes);
  if (kind == tensor) attribute.value = TensorMessage{bytes};
  if (kind == reals) attribute.value = std::move(many_reals);
  if (kind == integers) attribute.value = std::move(many_integers);
  if (kind == texts) attribute.value = std::move(many_texts);
  return attribute;
}

GraphNode read_node(std::string_view message) {
  enum : std::uint32_t { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
  GraphNode node;
  std::string domain_name;
  Field::for_each(message, [&](Field& field) {
    if (field.number() == input) node.inputs.emplace_back(field.bytes());
    if (field.number() == output) node.outputs.emplace_back(field.bytes());
    if (field.number() == name) node.name = field.bytes();
    if (field.number() == op_type) node.type = field.bytes();
    if (field.number() == attribute) node.attributes.push_back(read_attribute(field.bytes()));
    if (field.number() == domain) domain_name = field.bytes();
  });
  if (!is_own_domain(domain_name)) node.type = domain_name + "." + node.type;
  return node;
}

std::vector<Dimension> read_dimensions(std::string_view message) {
  enum : std::uint32_t { dim = 1, dim_value = 1, dim_param = 2 };
  std::vector<Dimension> shape;
  Field::for_each(message, [&](Field& axis) {
    if (axis.number() != dim) return;
    Dimension& dimension = shape.emplace_back();
    Field::for_each(axis.bytes(), [&](Field& field) {
      if (field.number() == dim_value) dimension.size = field.scalar<std::int64_t>();
      if (field.number() == dim_param) dimension.name = field.bytes();
    });
  });
  return shape;
}

Declaration read_declaration(std::string_view message) {
  enum : std::uint32_t { name = 1, type = 2, tensor_type = 1, elem_type = 1, shape = 2 };
  Declaration declaration;
  const auto read_tensor_type = [&](Field& field) {
    if (field.number() == shape) declaration.shape = read_dimensions(field.bytes());
    if (field.number() == elem_type) declaration.element_type = field.scalar<std::int64_t>();
  };
  Field::for_each(message, [&](Field& field) {
    if (field.number() == name) declaration.name = field.bytes();
    if (field.number() != type) return;
    Field::for_each(field.bytes(), [&](Field& kind) {
      if (kind.number() == tensor_type) Field::for_each(kind.bytes(), read_tensor_type);
    });
  });
  return declaration;
}

void read_contents(std::string_view message, Graph& graph) {
  enum : std::uint32_t { node = 1, initializer = 5, input = 11, output = 12, sparse = 15 };
  Field::for_each(message, [&](Field& field) {
    require(field.number() != sparse, "it has sparse initializers; store them as dense tensors");
    if (field.number() == node) graph.nodes.push_back(read_node(field.bytes()));
    if (field.number() == input) graph.inputs.push_back(read_declaration(field.bytes()));
    if (field.number() == output) graph.outputs.push_back(read_declaration(field.bytes()));
    if (field.number() == initializer) {
      const TensorMessage tensor{field.bytes()};
      const std::string name = tensor_name(tensor);
      require(graph.initializers.emplace(name, tensor).second, "it defines {} twice",
              in_quotes(name));
    }
  });
}

void read_opset(std::string_view message, Graph& graph) {
  enum : std::uint32_t { domain = 1, version = 2 };
  std::string_view domain_name;
  std::int64_t number = 0;
  Field::for_each(message, [&](Field& field) {
    if (field.number() == domain) domain_name = field.bytes();
    if (field.number() == version) number = field.scalar<std::int64_t>();
  });
  if (is_own_domain(domain_name)) graph.opset = number;
}

void read_model(std::string_view file, Graph& graph) {
  enum : std::uint32_t { contents = 7, opset_import = 8 };
  require(!file.empty(), "it is empty");
  require(!file.starts_with("PK\3\4"),
          "it is a zip archive, such as a PyTorch checkpoint; export it with torch.onnx.export");
  require(!file.starts_with("version https://git-lfs"),
          "it is a Git LFS pointer; fetch the file itself with `git lfs pull`");
  bool names_opset = false;
  Field::for_each(file, [&](Field& field) {
    if (field.number() == contents) read_contents(field.bytes(), graph);
    if (field.number() == opset_import) read_opset(field.bytes(), graph);
    names_opset |= field.number() == opset_import;
  });
  require(names_opset, "it names no opset, so it is cut short or not an ONNX model");
  require(!graph.outputs.empty(), "it has no outputs");
  std::erase_if(graph.inputs,
                [&](const Declaration& input) { return graph.initializers.contains(input.name); });
}

constexpr std::size_t no_node = -1;

/// For each name, the index of the node that makes it, or `no_node`.
std::map<std::string, std::size_t> find_makers(const Graph& graph) {
  std::map<std::string, std::size_t> makers;
  const auto define = [&](const std::string& name, std::size_t node) {
    require(makers.emplace(name, node).second, "it defines {} twice", in_quotes(name));
  };
  define("", no_node);
  for (const Declaration& input : graph.inputs) define(input.name, no_node);
  for (const auto& [name, tensor] : graph.initializers) define(name, no_node);
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const std::string& name : graph.nodes[node].outputs) {
      if (!name.empty()) define(name, node);
    }
  }
  std::set<std::string> outputs;
  for (const Declaration& output : graph.outputs) {
    require(!output.name.empty() && makers.contains(output.name), "nothing defines its output {}",
            in_quotes(output.name));
    require(outputs.insert(output.name).second, "it lists the output {} twice",
            in_quotes(output.name));
  }
  return makers;
}

/// Kahn's algorithm. It leaves a valid order as it is.
void sort_nodes(Graph& graph) {
  const std::map<std::string, std::size_t> makers = find_makers(graph);
  std::vector<std::vector<std::size_t>> users(graph.nodes.size());
  std::vector<std::size_t> awaited(graph.nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const std::string& name : graph.nodes[node].inputs) {
      const auto maker = makers.find(name);
      if (maker == makers.end()) refuse("it uses {}, which nothing defines", in_quotes(name));
      if (maker->second == no_node) continue;
      users[maker->second].push_back(node);
      ++awaited[node];
    }
    if (awaited[node] == 0) ready.push(node);
  }
  std::vector<GraphNode> sorted;
  while (!ready.empty()) {
    const std::size_t node = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[node]));
    for (const std::size_t user : users[node]) {
      if (--awaited[user] == 0) ready.push(user);
    }
  }
  require(sorted.size() == graph.nodes.size(), "its nodes form a cycle");
  graph.nodes = std::move(sorted);
}

}  // namespace

Graph read_graph(const std::filesystem::path& path) {
  Graph graph;
  graph.path = path;
  graph.file = std::make_unique<const std::string>(read_file(path, "model"));
  try {
    read_model(*graph.file, graph);
    sort_nodes(graph);
  } catch (const Error& error) {
    refuse("cannot read the model {}: {}", path.string(), error.what());
  }
  return graph;
}

std::string printable(std::string_view name) {
  constexpr std::size_t longest = 120;
  std::string text;
  for (const char character : name.substr(0, longest)) {
    const auto code = static_cast<unsigned char>(character);
    text += code >= ' ' && code <= '~' ? std::string(1, character) : fmt::format("\\x{:02x}", code);
  }
  return name.size() > longest ? text + "..." : text;
}

std::string in_quotes(std::string_view name) { return '"' + printable(name) + '"'; }

}  // namespace tercet::onnx
