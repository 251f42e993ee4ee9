#include "support/party_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <system_error>

#include "base/require.h"
#include "io/array_files.h"
#include "onnx/import/loading.h"
#include "support/model_plan.h"

namespace tercet::command {
namespace {

namespace fs = std::filesystem;
using training::Step;

bool names(const std::vector<std::string>& roles, const std::string& role) {
  return std::ranges::count(roles, role) > 0;
}

/// FOLDER/NAME.npy for each of `states`.
NamedValues state_files(const std::vector<std::string>& states, const std::string& folder,
                        const std::string& what, const char* flag) {
  require(states.empty() || !folder.empty(), "in this plan {} the model; add {} FOLDER", what,
          flag);
  require(!states.empty() || folder.empty(), "in this plan {} no model; leave out {}", what, flag);
  NamedValues files;
  for (const std::string& name : states) files[name] = fs::path(folder) / (name + ".npy");
  return files;
}

void require_model_option(const PartyArguments& arguments, const Plan& plan) {
  const std::string& role = arguments.role;
  if (arguments.model.empty()) {
    require(!brings_weights(plan, role), "in this plan {} brings the model; add --model FILE",
            role);
  } else {
    require(onnx::has_model(plan, role), "in this plan {} brings no model; leave out --model",
            role);
  }
}

template <class T>
T number_in(std::string_view text, const std::string& argument) {
  T number{};
  const auto [last, error] = std::from_chars(text.begin(), text.end(), number);
  require(last == text.end() && error == std::errc(),
          "--learning-rate {}: write a rate such as 0.01, or 500=0.01 for one from step 500 on",
          argument);
  return number;
}

}  // namespace

std::vector<Plan::Input> inputs_in_files(const Plan& plan, const std::string& role) {
  if (!training::is_step(plan)) return data_inputs(plan, role);
  std::vector<Plan::Input> inputs;
  for (const Step step(plan); const Step::Input& input : step.inputs) {
    if (!names(input.owners, role)) continue;
    inputs.push_back(input);
    if (input.use == Step::Use::data) inputs.back().dims[0] = Dim::batch();
  }
  return inputs;
}

PartyFiles files_of(const PartyArguments& arguments, const Plan& plan) {
  const std::string& role = arguments.role;
  const TrainingArguments& training = arguments.training;
  const bool trains = training::is_step(plan);
  require(trains || !training.is_given,
          "{} is not a training step; leave out the options for training", arguments.plan);
  require_model_option(arguments, plan);

  // A state is an input and an output of one name. Its files lie in a folder.
  const auto is_state = [&](const std::string& name) {
    return trains && names(names_of(plan.inputs()), name) && names(names_of(plan.outputs()), name);
  };
  NamedOption inputs{"--input", fmt::format("input that {} brings", role), {}};
  NamedOption outputs{"--output", fmt::format("output that {} receives", role), {}};
  std::vector<std::string> brought, received;
  for (const Plan::Input& input : inputs_in_files(plan, role))
    (is_state(input.name) ? brought : inputs.names).push_back(input.name);
  for (const Plan::Output& output : outputs_for(plan, role))
    (is_state(output.name) ? received : outputs.names).push_back(output.name);

  // Training learns the columns in whatever order they come, and `tercet run` is only a trial.
  const bool follows_file = trains || arguments.report_descriptor >= 0;
  PartyFiles files{{inputs, arguments.inputs, arguments.columns, plan.notes(),
                    follows_file ? InputFiles::Order::file : InputFiles::Order::user},
                   outputs.all_files(arguments.outputs)};
  for (const auto& [name, file] :
       state_files(brought, training.first_state, role + " brings", "--state")) {
    files.inputs.add(name, file);
  }
  files.outputs.merge(state_files(received, training.last_state, role + " receives", "--trained"));
  if (!received.empty() && mkdir(training.last_state.c_str(), 0700) != 0 && errno != EEXIST) {
    refuse("cannot make the folder {}: {}", training.last_state,
           std::generic_category().message(errno));
  }
  require_safe_to_write(
      values_and(files.outputs, {arguments.statistics}),
      values_and(files.inputs.files(), {arguments.model, arguments.plan, arguments.session,
                                        arguments.key, arguments.material}));
  for (Plan::Output output : outputs_for(plan, role)) {
    if (trains && !is_state(output.name)) output.dims.insert(output.dims.begin(), Dim::batch());
    io::require_output_file(files.outputs.at(output.name), output.dims);
  }
  return files;
}

Schedule schedule_of(const TrainingArguments& arguments) {
  Schedule schedule = arguments.schedule;
  schedule.checkpoints = arguments.checkpoints;
  for (const std::string& argument : arguments.learning_rates) {
    const std::string_view text = argument;
    const std::size_t sign = text.find('=');
    const bool has_step = sign != std::string_view::npos;
    const std::int64_t step =
        has_step ? number_in<std::int64_t>(text.substr(0, sign), argument) : 1;
    const auto rate = number_in<double>(has_step ? text.substr(sign + 1) : text, argument);
    require(schedule.learning_rates.emplace(step, rate).second,
            "--learning-rate: step {} has two rates", step);
  }
  return schedule;
}

}  // namespace tercet::command
