#include <sys/prctl.h>

#include <memory>
#include <optional>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "commands.h"
#include "onnx/import/loading.h"
#include "party/participant.h"
#include "party/training/trainer.h"
#include "support/console.h"
#include "support/model_plan.h"
#include "support/party_files.h"
#include "support/party_reporter.h"
#include "support/recording.h"
#include "support/result_files.h"

namespace tercet::command {
namespace {

struct Inputs {
  NamedArrays arrays;
  /// For each array, the file that it came from.
  NamedValues origins;
  training::Headers headers;
};

PartyOptions options_of(const PartyArguments& arguments, PartyReporter& reporter) {
  return {.session = arguments.session,
          .role = arguments.role,
          .key = arguments.key,
          .listen = arguments.listen,
          .on_progress = [&](double done) { reporter.progress(done); },
          .on_notice = [&](const std::string& text) { reporter.notice(text); },
          .material = arguments.material,
          .allow_plain = arguments.allow_plain};
}

party::Hooks hooks_of(const PartyArguments& arguments, PartyReporter& reporter) {
  party::Hooks hooks = {.on_agreed = [&] { reporter.agreed(); }, .link = arguments.link};
  if (arguments.trace) hooks.trace = print_message;
  if (arguments.listener_descriptor >= 0) {
    hooks.listener = net::Listener::adopt(arguments.listener_descriptor);
  }
  if (!arguments.recording.empty()) {
    hooks.observer = [recorder = std::make_shared<Recorder>(arguments.recording)](
                         RoleId from, std::span<const std::byte> payload) {
      recorder->add(from, payload);
    };
  }
  return hooks;
}

Inputs read_inputs(const PartyArguments& arguments, const Plan& plan, const PartyFiles& files) {
  Inputs inputs = {.origins = files.inputs.files()};
  if (!arguments.model.empty()) {
    const Model model =
        onnx::load_for_plan(arguments.model, plan, arguments.role, arguments.plan_sha256);
    inputs.arrays = model.weights(arguments.role);
    for (const auto& [name, tensor] : onnx::weight_sources(model, arguments.role)) {
      inputs.origins[name] = fmt::format("{}, tensor {}", arguments.model, tensor);
    }
  }
  for (const Plan::Input& input : inputs_in_files(plan, arguments.role)) {
    const io::Loaded loaded = files.inputs.read(input.name, input.dtype, input.dims);
    inputs.arrays[input.name] = loaded.values;
    inputs.headers[input.name] = loaded.columns;
  }
  return inputs;
}

/// Shows the step, and each report that is one number, about twenty times in a run.
Schedule with_log(Schedule schedule, PartyReporter& reporter) {
  schedule.on_step = [&reporter](std::int64_t step, std::int64_t all, const NamedArrays& reports) {
    if (step % divide_up(all, 20) != 0 && step != all) return;
    std::string text = fmt::format("step {} of {}", step, all);
    for (const auto& [name, value] : reports) {
      if (value.size() == 1)
        text += fmt::format(", {} {:.4g}", shown(name), value.to_vector<double>()[0]);
    }
    reporter.notice(text);
  };
  return schedule;
}

/// The job knows an input only by its name in the plan, so its refusal gets the origin added.
runtime::JobResult run_job(party::Participant& participant, const Plan& plan,
                           const Schedule& schedule, Inputs inputs) {
  try {
    if (training::is_step(plan))
      return training::train(participant, plan, schedule, std::move(inputs.arrays), inputs.headers);
    return participant.run(plan, std::move(inputs.arrays));
  } catch (const Error& error) {
    for (const auto& [name, origin] : inputs.origins) {
      if (std::string_view(error.what()).starts_with(fmt::format("input \"{}\"", name))) {
        fail(error.failure(), "{}: {}", origin, error.what());
      }
    }
    throw;
  }
}

void play(party::Participant& participant, const PartyArguments& arguments,
          PartyReporter& reporter) {
  const Plan plan = Plan::load(arguments.plan);
  require(arguments.plan_sha256.empty() || arguments.plan_sha256 == plan.sha256(),
          "{} is not the plan that --plan-sha256 names; get the agreed plan again", arguments.plan);
  // A mistake in the command line is not told to the other roles: they go on waiting for this one.
  const Schedule schedule = with_log(schedule_of(arguments.training), reporter);
  const PartyFiles files = files_of(arguments, plan);
  reporter.introduce(participant.roster(), participant.self(), plan);
  Inputs inputs;
  try {
    inputs = read_inputs(arguments, plan, files);
  } catch (...) {
    participant.withdraw();
    throw;
  }
  const runtime::JobResult result = run_job(participant, plan, schedule, std::move(inputs));
  ResultFiles results(files.outputs, result.outputs, plan.notes());
  const RoleCosts costs = {result.record, peak_rss_bytes(), result.level, result.reruns};
  if (!arguments.statistics.empty())
    results.add(arguments.statistics,
                statistics_json(participant.roster(), {{arguments.role, costs}}));
  results.commit();
  reporter.succeeded(costs, values_and(files.outputs, {}));
}

}  // namespace

int take_part(const PartyArguments& arguments) {
  const bool launched = arguments.report_descriptor >= 0;
  if (launched) prctl(PR_SET_NAME, "tercet");  // or `ps` would call it "exe"
  const std::unique_ptr<PartyReporter> reporter =
      launched ? launcher_audience(arguments.report_descriptor) : human_audience();
  std::optional<party::Participant> participant;  // outlives the report of a failure
  try {
    participant.emplace(options_of(arguments, *reporter), hooks_of(arguments, *reporter));
    play(*participant, arguments, *reporter);
    return 0;
  } catch (...) {
    const Error error = current_error();
    reporter->failed(error);
    return static_cast<int>(error.failure());
  }
}

}  // namespace tercet::command
