#include "onnx/file/graph.h"

#include "base/files.h"
#include "base/require.h"
#include "onnx/file/functions.h"
#include "onnx/file/order.h"
#include "onnx/file/tensors.h"
#include "onnx/file/wire.h"

// Field numbers and names are those of onnx.proto.

namespace tercet::onnx {
namespace {

bool is_own_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified(std::string_view domain, const std::string& type) {
  return is_own_domain(domain) ? type : fmt::format("{}.{}", domain, type);
}

Attribute read_attribute(std::string_view message) {
  enum : std::uint32_t { name = 1, f, i, s, t, floats = 7, ints, strings, type = 20, ref };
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
    if (field.number() == ref) attribute.reference = field.bytes();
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
  enum : std::uint32_t { input = 1, output, name, op_type, attribute, domain = 7, overload };
  GraphNode node;
  std::string domain_name;
  Field::for_each(message, [&](Field& field) {
    if (field.number() == input) node.inputs.emplace_back(field.bytes());
    if (field.number() == output) node.outputs.emplace_back(field.bytes());
    if (field.number() == name) node.name = field.bytes();
    if (field.number() == op_type) node.type = field.bytes();
    if (field.number() == attribute) node.attributes.push_back(read_attribute(field.bytes()));
    if (field.number() == domain) domain_name = field.bytes();
    if (field.number() == overload) node.overload = field.bytes();
  });
  node.type = qualified(domain_name, node.type);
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

/// Sets `opset` if the message is about ONNX's own domain.
void read_opset(std::string_view message, std::int64_t& opset) {
  enum : std::uint32_t { domain = 1, version = 2 };
  std::string_view domain_name;
  std::int64_t number = 0;
  Field::for_each(message, [&](Field& field) {
    if (field.number() == domain) domain_name = field.bytes();
    if (field.number() == version) number = field.scalar<std::int64_t>();
  });
  if (is_own_domain(domain_name)) opset = number;
}

void read_function(std::string_view message, Functions& functions) {
  enum : std::uint32_t { name = 1, input = 4, output, attribute, node };
  enum : std::uint32_t { opset_import = 9, domain, attribute_proto, overload = 13 };
  Function function;
  std::string type, domain_name, variant;
  std::int64_t opset = 0;
  const auto declare = [&](const Attribute& own) { function.attributes.emplace(own.name, own); };
  Field::for_each(message, [&](Field& field) {
    if (field.number() == name) type = field.bytes();
    if (field.number() == domain) domain_name = field.bytes();
    if (field.number() == overload) variant = field.bytes();
    if (field.number() == input) function.inputs.emplace_back(field.bytes());
    if (field.number() == output) function.outputs.emplace_back(field.bytes());
    if (field.number() == attribute) declare({std::string(field.bytes()), {}});
    if (field.number() == attribute_proto) declare(read_attribute(field.bytes()));
    if (field.number() == node) function.nodes.push_back(read_node(field.bytes()));
    if (field.number() == opset_import) read_opset(field.bytes(), opset);
  });
  for (GraphNode& inner : function.nodes) inner.opset = opset;
  type = qualified(domain_name, type);
  require(functions.emplace(std::pair(type, variant), std::move(function)).second,
          "it defines the function {} twice", in_quotes(type));
}

void read_model(std::string_view file, Graph& graph, Functions& functions) {
  enum : std::uint32_t { contents = 7, opset_import = 8, function = 25 };
  require(!file.empty(), "it is empty");
  require(!file.starts_with("PK\3\4"),
          "it is a zip archive, such as a PyTorch checkpoint; export it with torch.onnx.export");
  require(!file.starts_with("version https://git-lfs"),
          "it is a Git LFS pointer; fetch the file itself with `git lfs pull`");
  bool names_opset = false;
  std::int64_t opset = 0;
  Field::for_each(file, [&](Field& field) {
    if (field.number() == contents) read_contents(field.bytes(), graph);
    if (field.number() == opset_import) read_opset(field.bytes(), opset);
    if (field.number() == function) read_function(field.bytes(), functions);
    names_opset |= field.number() == opset_import;
  });
  require(names_opset, "it names no opset, so it is cut short or not an ONNX model");
  require(!graph.outputs.empty(), "it has no outputs");
  for (GraphNode& node : graph.nodes) node.opset = opset;
  std::erase_if(graph.inputs,
                [&](const Declaration& input) { return graph.initializers.contains(input.name); });
}

}  // namespace

Graph read_graph(const std::filesystem::path& path, UnneededNodes unneeded) {
  Graph graph;
  graph.path = path;
  graph.file = std::make_unique<const std::string>(read_file(path, "model"));
  try {
    Functions functions;
    read_model(*graph.file, graph, functions);
    sort_nodes(graph);
    if (unneeded == UnneededNodes::dropped) drop_unneeded_nodes(graph);
    if (!functions.empty()) {
      inline_functions(graph, functions);
      sort_nodes(graph);
      drop_unneeded_nodes(graph);
    }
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
