#include <unistd.h>

#include "base/files.h"
#include "base/require.h"
#include "commands.h"
#include "runtime/roster.h"
#include "support/console.h"
#include "support/launcher.h"
#include "support/model_files.h"
#include "support/model_plan.h"
#include "support/named_values.h"
#include "support/signals.h"

namespace tercet::command {
namespace {

struct LocalJob {
  Plan plan;
  RoleOptions options;
};

LocalJob prepare(const RunArguments& arguments, const runtime::Roster& roster) {
  const auto files =
      ModelFiles::open(arguments.model, arguments.inputs, arguments.options, arguments.columns);
  const Model& model = files.model;
  const NamedValues outputs =
      NamedOption{"--output", "output of the model", names_of(model.outputs())}.files(
          arguments.outputs);
  require_safe_to_write(values_and(outputs, {arguments.statistics}),
                        values_and(files.inputs, {arguments.model}));

  const std::string& model_owner = roster.names()[0];
  const std::string& data_owner = roster.names()[1];
  Cast cast = {.model_owner = model_owner};
  RoleOptions options = {{model_owner, {"--model=" + arguments.model}}};
  for (const Model::Port& input : model.inputs()) cast.input_owners[input.name] = data_owner;
  for (const std::string& value : arguments.inputs)
    options[data_owner].push_back("--input=" + value);
  for (const std::string& value : arguments.columns)
    options[data_owner].push_back("--columns=" + value);
  for (const auto& [name, file] : outputs) {
    cast.recipients[name] = {data_owner};
    options[data_owner].push_back(fmt::format("--output={}={}", name, file));
  }
  if (arguments.trace) options[data_owner].emplace_back("--trace");
  return {plan_of(model, cast), options};
}

}  // namespace

void run(const RunArguments& arguments) {
  const auto roster = runtime::Roster::with_default_names(arguments.settings);
  const LocalJob job = prepare(arguments, roster);
  const CostsByRole costs = launch(roster, job.plan, job.options);
  if (!arguments.statistics.empty()) {
    const DeferredSignals signals;
    write_file(arguments.statistics, statistics_json(roster, costs), Secrecy::owner_only);
  }
  if (is_terminal(STDERR_FILENO)) print_message("done: " + cost_summary(statistics_of(costs)));
}

}  // namespace tercet::command
