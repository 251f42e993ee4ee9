#include "measure/subject.h"

#include <filesystem>

#include "base/text.h"
#include "support/model_files.h"
#include "support/model_plan.h"
#include "support/named_values.h"

namespace tercet::measure {

Subject subject_of(const StandardWorkload& standard) {
  return {std::string(standard.name), std::string(standard.title), standard.make()};
}

Subject subject_of(const std::string& model_file, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& columns,
                   const std::vector<std::string>& written) {
  const auto files = command::ModelFiles::open(model_file, inputs, {}, columns);
  command::require_safe_to_write(written, command::values_and(files.inputs, {model_file}));
  NamedArrays arrays = files.model.weights("alice");
  arrays.merge(files.read_inputs());
  const std::string title = printable(std::filesystem::path(model_file).filename().string(), 60);
  return {"model", title, {command::plan_of(files.model, "alice", "bob"), arrays}, model_file};
}

}  // namespace tercet::measure
