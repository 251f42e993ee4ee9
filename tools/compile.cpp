#include <charconv>
#include <optional>
#include <sstream>

#include "base/require.h"
#include "base/shapes.h"
#include "commands.h"
#include "onnx/loading.h"
#include "party/session_file.h"
#include "support/model_plan.h"
#include "support/named_values.h"

namespace tercet::command {
namespace {

ModelOptions options_of(const CompileArguments& arguments) {
  ModelOptions options = arguments.options;
  for (const std::string& argument : arguments.dimensions) {
    const std::size_t equals = argument.rfind('=');
    const char* end = argument.data() + argument.size();
    std::int64_t size = 0;
    require(equals != std::string::npos &&
                std::from_chars(argument.data() + equals + 1, end, size).ptr == end && size > 0,
            "--dim {}: write NAME=SIZE, with a size of 1 or more", argument);
    const std::string name = argument.substr(0, equals);
    require(options.dimensions.emplace(name, size).second, "--dim names {} twice", name);
  }
  return options;
}

Cast cast_of(const CompileArguments& arguments, const Model& model) {
  std::optional<session::Roster> roster;
  if (!arguments.session.empty()) roster = party::SessionFile::load(arguments.session).roster;
  const std::vector<std::string> names =
      roster.value_or(session::Roster::with_default_names({})).names();
  const auto holder = [&](const std::string& name, const std::string& what) {
    party::require_role_name(name);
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

std::string describe_public_tensors(const Model& model) {
  std::string text;
  for (const onnx::StoredTensor& tensor : onnx::public_tensors(model)) {
    text +=
        fmt::format("  {}\n", describe_tensor(tensor.name, tensor.dtype, to_dims(tensor.shape)));
  }
  if (text.empty()) return "No tensor of the model is public.\n";
  return "Public tensors, which every role may learn (--secret NAME hides one):\n" + text;
}

}  // namespace

void compile(const CompileArguments& arguments) {
  require_safe_to_write({arguments.plan}, {arguments.model, arguments.session});
  const Model model = Model::load(arguments.model, options_of(arguments));
  const Plan plan = plan_of(model, cast_of(arguments, model));
  plan.save(arguments.plan);
  fmt::print("Wrote the plan {}. It shows the model's structure, and no secret tensor.\n{}{}",
             arguments.plan, describe_flow(plan), describe_public_tensors(model));
  fmt::print("SHA-256: {}\n", plan.sha256());
}

}  // namespace tercet::command
