#include "support/model_files.h"

#include <filesystem>
#include <map>

#include "base/encodings.h"
#include "base/require.h"
#include "base/shapes.h"
#include "io/array_files.h"
#include "onnx/import/column_names.h"
#include "onnx/import/loading.h"
#include "support/model_plan.h"

namespace tercet::command {
namespace {

void require_rereadable(const std::string& file) {
  std::error_code ignored;
  require(!std::filesystem::is_other(file, ignored),
          "{} is a pipe or a device, but this command reads it more than once; save it to a file",
          file);
}

}  // namespace

ModelFiles ModelFiles::open(const std::string& model, const std::vector<std::string>& inputs,
                            const ModelOptions& options, const std::vector<std::string>& columns) {
  require_rereadable(model);
  const std::vector<onnx::DeclaredInput> declared = onnx::declared_inputs(model);
  std::map<std::string, std::string> notes;
  for (const auto& [input, line] : onnx::read_column_names(model))
    notes[io::columns_note + input] = line;
  for (const onnx::DeclaredInput& input : declared)
    notes[input_encoding_note + input.name] = name_of(input.encoding);
  const InputFiles reader({"--input", "input of the model", names_of(declared)}, inputs, columns,
                          notes, InputFiles::Order::file);
  std::map<std::string, Shape> shapes;
  for (const onnx::DeclaredInput& input : declared) {
    require_rereadable(io::file_of(reader.files().at(input.name)));
    shapes[input.name] = reader.shape(input.name, input.shape);
  }
  return {onnx::load_for_shapes(model, options, shapes), reader.files(), reader};
}

NamedArrays ModelFiles::read_inputs() const {
  NamedArrays arrays;
  for (const Model::Port& input : model.inputs())
    arrays[input.name] = reader.read(input.name, input.dtype, input.dims).values;
  return arrays;
}

Model with_columns(const Model& model, const std::vector<std::string>& columns) {
  const NamedValues lines =
      NamedOption{"--columns", "input of the model", names_of(model.inputs())}.files(columns);
  for (const Model::Port& input : model.inputs()) {
    if (!lines.contains(input.name)) continue;
    const std::int64_t count = std::ssize(columns_in(lines.at(input.name)));
    const Shape shape = at_batch(input.dims, 1);
    const std::int64_t width = shape.empty() ? 1 : element_count({shape.begin() + 1, shape.end()});
    require(count == width || shape == Shape{count}, "--columns names {} columns, and {} has {}",
            count, shown(input.name), width);
  }
  return onnx::with_column_names(model, lines);
}

}  // namespace tercet::command
