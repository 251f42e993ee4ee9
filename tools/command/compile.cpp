#include <optional>
#include <sstream>

#include "base/require.h"
#include "commands.h"
#include "committee/session_file.h"
#include "support/model_files.h"
#include "support/model_plan.h"
#include "support/named_values.h"

namespace tercet::command {
namespace {

Cast cast_of(const CompileArguments& arguments, const Model& model) {
  std::optional<runtime::Roster> roster;
  if (!arguments.session.empty()) roster = committee::SessionFile::load(arguments.session).roster;
  const std::vector<std::string> names =
      roster.value_or(runtime::Roster::with_default_names({})).names();
  const auto holder = [&](const std::string& name, const std::string& what) {
    committee::require_role_name(name);
    if (roster) roster->holder(name, what);
    return name;
  };

  Cast cast;
  cast.model_owner = holder(arguments.model_owner.empty() ? names[0] : arguments.model_owner,
                            "the owner of the model");
  const NamedOption owners = {"--input-owner", "input of the model", names_of(model.inputs())};
  for (const auto& [input, owner] : owners.with_default(arguments.input_owners, names[1])) {
    cast.input_owners[input] = holder(owner, "the owner of input " + input);
  }
  const NamedOption recipients = {"--recipient", "output of the model", names_of(model.outputs())};
  for (const auto& [output, list] : recipients.with_default(arguments.recipients, names[1])) {
    std::istringstream parts(list);
    for (std::string name; getline(parts, name, ',');) {
      cast.recipients[output].push_back(holder(name, "a recipient of output " + output));
    }
  }
  return cast;
}

}  // namespace

void compile(const CompileArguments& arguments) {
  require_safe_to_write({arguments.plan}, {arguments.model, arguments.session});
  const Model model = with_columns(
      Model::load(arguments.model, with_dimensions(arguments.options, arguments.dimensions)),
      arguments.columns);
  const Plan plan = plan_of(model, cast_of(arguments, model));
  const std::string flow = describe_flow(plan) + describe_columns(plan);
  plan.save(arguments.plan);
  fmt::print("Wrote the plan {}. It shows the model's structure, and no secret tensor.\n{}{}",
             arguments.plan, flow, describe_public_tensors(onnx::public_tensors(model)));
  fmt::print("SHA-256: {}\n", plan.sha256());
}

}  // namespace tercet::command
