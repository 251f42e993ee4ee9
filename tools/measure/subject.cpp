#include "measure/subject.h"

#include <filesystem>
#include <map>

#include "base/require.h"
#include "io/array_files.h"
#include "net/text.h"
#include "onnx/loading.h"
#include "support/model_plan.h"
#include "support/named_values.h"

namespace tercet::measure {
namespace {

void require_rereadable(const std::string& file) {
  std::error_code ignored;
  require(!std::filesystem::is_other(file, ignored),
          "{} is a pipe or a device, but `tercet bench` reads it more than once; save it to a file",
          file);
}

}  // namespace

Subject subject_of(const StandardWorkload& standard) {
  return {std::string(standard.name), std::string(standard.title), standard.make()};
}

Subject subject_of(const std::string& model_file, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& written) {
  require_rereadable(model_file);
  const std::vector<onnx::DeclaredInput> declared = onnx::declared_inputs(model_file);
  const command::NamedValues files =
      command::NamedOption{"--input", "input of the model", command::names_of(declared)}.all_files(
          inputs);
  command::require_safe_to_write(written, command::values_and(files, {model_file}));
  std::map<std::string, Shape> shapes;
  for (const onnx::DeclaredInput& input : declared) {
    require_rereadable(files.at(input.name));
    shapes[input.name] = io::read_shape(files.at(input.name), input.shape);
  }

  const Model model = onnx::load_for_shapes(model_file, {}, shapes);
  command::Cast cast = {.model_owner = "alice"};
  NamedArrays arrays = model.weights(cast.model_owner);
  for (const Model::Port& input : model.inputs()) {
    cast.input_owners[input.name] = "bob";
    arrays[input.name] = io::read_array(files.at(input.name), input.dtype, input.dims);
  }
  for (const Model::Port& output : model.outputs()) cast.recipients[output.name] = {"bob"};
  const std::string title =
      net::printable(std::filesystem::path(model_file).filename().string(), 60);
  return {"model", title, {command::plan_of(model, cast), arrays}, model_file};
}

}  // namespace tercet::measure
