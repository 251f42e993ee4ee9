#include "onnx/import/column_names.h"

#include "onnx/file/wire.h"
#include "onnx/import/model_access.h"

namespace tercet::onnx {
namespace {

/// Of a model's metadata, and of a plan's notes.
const std::string key_prefix = "columns of ";

}  // namespace

ColumnNames column_names(const Graph& graph) try {
  enum : std::uint32_t { metadata_props = 14, key = 1, value = 2 };
  std::map<std::string_view, std::string_view> metadata;
  Field::for_each(*graph.file, [&](Field& entry) {
    if (entry.number() != metadata_props) return;
    std::string_view name, text;
    Field::for_each(entry.bytes(), [&](Field& field) {
      if (field.number() == key) name = field.bytes();
      if (field.number() == value) text = field.bytes();
    });
    if (!text.empty()) metadata[name] = text;
  });
  ColumnNames names;
  for (const Declaration& input : graph.inputs) {
    auto found = metadata.find(key_prefix + input.name);
    if (found == metadata.end() && graph.inputs.size() == 1) found = metadata.find("feature_names");
    if (found != metadata.end()) names[input.name] = found->second;
  }
  return names;
} catch (const Error& error) {
  refuse("cannot read the model {}: {}", graph.path.string(), error.what());
}

ColumnNames read_column_names(const std::filesystem::path& path) {
  return column_names(read_graph(path));
}

Model with_column_names(const Model& model, ColumnNames names) {
  names.merge(ColumnNames(ModelAccess::columns(model)));
  return ModelAccess::with_columns(model, std::move(names));
}

void note_column_names(PlanBuilder& builder, const Model& model) {
  for (const auto& [input, line] : ModelAccess::columns(model))
    builder.note(key_prefix + input, line);
}

}  // namespace tercet::onnx
