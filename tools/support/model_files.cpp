#include "support/model_files.h"

#include <filesystem>
#include <map>

#include "base/require.h"
#include "io/array_files.h"
#include "onnx/loading.h"
#include "support/model_plan.h"

namespace tercet::command {
namespace {

void require_rereadable(const std::string& file) {
  std::error_code ignored;
  require(!std::filesystem::is_other(file, ignored),
          "{} is a pipe or a device, but this command reads it more than once; save it to a file",
          file);
}

/// Calls `read`, and adds the input's name to its failure.
template <class Read>
auto for_input(const std::string& name, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.failure(), "input \"{}\": {}", name, error.what());
  }
}

}  // namespace

ModelFiles ModelFiles::open(const std::string& model, const std::vector<std::string>& inputs,
                            const ModelOptions& options) {
  require_rereadable(model);
  const std::vector<onnx::DeclaredInput> declared = onnx::declared_inputs(model);
  const NamedValues files =
      NamedOption{"--input", "input of the model", names_of(declared)}.all_files(inputs);
  std::map<std::string, Shape> shapes;
  for (const onnx::DeclaredInput& input : declared) {
    const std::string& file = files.at(input.name);
    require_rereadable(file);
    shapes[input.name] = for_input(input.name, [&] { return io::read_shape(file, input.shape); });
  }
  return {onnx::load_for_shapes(model, options, shapes), files};
}

NamedArrays ModelFiles::read_inputs() const {
  NamedArrays arrays;
  for (const Model::Port& input : model.inputs()) {
    arrays[input.name] = for_input(
        input.name, [&] { return io::read_array(inputs.at(input.name), input.dtype, input.dims); });
  }
  return arrays;
}

}  // namespace tercet::command
