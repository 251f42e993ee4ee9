#include <unistd.h>

#include <filesystem>
#include <map>

#include "base/files.h"
#include "base/require.h"
#include "commands.h"
#include "io/array_files.h"
#include "onnx/loading.h"
#include "session/roster.h"
#include "support/console.h"
#include "support/launcher.h"
#include "support/model_plan.h"
#include "support/named_values.h"
#include "support/signals.h"

namespace tercet::command {
namespace {

struct LocalJob {
  Plan plan;
  RoleOptions options;
};

/// A file is read here to make the plan, and again by its owner's process.
void require_rereadable(const std::string& file) {
  std::error_code ignored;
  require(!std::filesystem::is_other(file, ignored),
          "{} is a pipe or a device, but `tercet run` reads it twice; save it to a file", file);
}

Shape shape_in(const std::string& file, const onnx::DeclaredInput& input) {
  require_rereadable(file);
  try {
    return io::read_shape(file, input.shape);
  } catch (const Error& error) {
    fail(error.failure(), "input \"{}\": {}", input.name, error.what());
  }
}

LocalJob prepare(const RunArguments& arguments, const session::Roster& roster) {
  require_rereadable(arguments.model);
  const std::vector<onnx::DeclaredInput> declared = onnx::declared_inputs(arguments.model);
  const NamedValues inputs =
      NamedOption{"--input", "input of the model", names_of(declared)}.all_files(arguments.inputs);
  std::map<std::string, Shape> shapes;
  for (const onnx::DeclaredInput& input : declared) {
    shapes[input.name] = shape_in(inputs.at(input.name), input);
  }
  const Model model = onnx::load_for_shapes(arguments.model, {}, shapes);
  const NamedValues outputs =
      NamedOption{"--output", "output of the model", names_of(model.outputs())}.files(
          arguments.outputs);
  require_safe_to_write(values_and(outputs, {arguments.statistics}),
                        values_and(inputs, {arguments.model}));

  const std::string& model_owner = roster.names()[0];
  const std::string& data_owner = roster.names()[1];
  Cast cast = {.model_owner = model_owner};
  RoleOptions options = {{model_owner, {"--model=" + arguments.model}}};
  for (const auto& [name, file] : inputs) {
    cast.input_owners[name] = data_owner;
    options[data_owner].push_back(fmt::format("--input={}={}", name, file));
  }
  for (const auto& [name, file] : outputs) {
    cast.recipients[name] = {data_owner};
    options[data_owner].push_back(fmt::format("--output={}={}", name, file));
  }
  return {plan_of(model, cast), options};
}

}  // namespace

void run(const RunArguments& arguments) {
  const auto roster = session::Roster::with_default_names(arguments.settings);
  const LocalJob job = prepare(arguments, roster);
  const CostsByRole costs = launch(roster, job.plan, job.options);
  if (!arguments.statistics.empty()) {
    const DeferredSignals signals;
    write_file(arguments.statistics, statistics_json(roster, costs));
  }
  if (is_terminal(STDERR_FILENO)) print_message("done: " + cost_summary(statistics_of(costs)));
}

}  // namespace tercet::command
