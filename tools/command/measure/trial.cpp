#include "measure/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "analysis/cost/time_model.h"
#include "io/array_files.h"
#include "support/model_plan.h"

namespace tercet::measure {
namespace {

using Clock = std::chrono::steady_clock;

void add_costs(Result& result, const runtime::Roster& roster, const command::CostsByRole& costs) {
  const Statistics statistics = command::statistics_of(costs);
  result.online_seconds.push_back(statistics.compute.seconds);
  result.rounds = statistics.compute.rounds;
  result.bytes = total_bytes(statistics.compute);
  if (roster.protocol().has_provider()) {
    result.provider_bytes = statistics.compute.bytes_sent.at(roster.names().back());
  }
  result.end_to_end_bytes =
      total_bytes(statistics.input) + result.bytes + total_bytes(statistics.output);
  for (const auto& [role, cost] : costs) {
    result.peak_rss_bytes = std::max(result.peak_rss_bytes, cost.peak_rss_bytes);
  }
}

void add_accuracy(Accuracy& total, const Accuracy& run) {
  total.largest_error = std::max(total.largest_error, run.largest_error);
  if (total.is_correct()) total.fault = run.fault;
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Trial::Trial(const Subject& subject, const AnswerKey& key) : subject_(subject), key_(key) {
  const Plan& plan = subject.workload.plan;
  if (!subject.model.empty()) files_["alice"].push_back("--model=" + subject.model);
  int count = 0;
  for (const char* owner : {"alice", "bob"}) {
    for (const Plan::Input& input : command::data_inputs(plan, owner)) {
      const std::string name = fmt::format("input{}.npy", count++);
      const std::string contents = io::file_contents(name, subject.workload.inputs.at(input.name));
      files_[owner].push_back(
          fmt::format("--input={}={}", input.name, folder_.add(name, contents)));
    }
  }
  for (const Plan::Output& output : plan.outputs()) {
    output_files_.push_back(folder_.path_of(fmt::format("output{}.npy", output_files_.size())));
    files_["bob"].push_back(fmt::format("--output={}={}", output.name, output_files_.back()));
  }
}

Result Trial::measure(const Forecast& forecast, const Link& link, int repeats) const {
  const runtime::Roster& roster = forecast.roster;
  const command::RoleOptions options = options_for(roster, link);
  Result result = {.workload = subject_.name,
                   .title = subject_.title,
                   .settings = roster.settings(),
                   .link = link,
                   .estimated_seconds = estimate_time(forecast, link.shape).seconds(),
                   .estimated_memory = forecast.peak_memory};
  for (int repeat = 0; repeat < repeats; ++repeat) {
    signals_.check();
    const Clock::time_point start = Clock::now();
    const command::CostsByRole costs = command::launch(roster, subject_.workload.plan, options);
    result.end_to_end_seconds.push_back(
        std::chrono::duration<double>(Clock::now() - start).count());
    add_costs(result, roster, costs);
    add_accuracy(result.accuracy, key_.check(take_outputs()));
  }
  return result;
}

command::RoleOptions Trial::options_for(const runtime::Roster& roster, const Link& link) const {
  command::RoleOptions options = files_;
  for (const std::string& role : roster.names()) {
    options[role].push_back(fmt::format("--link-round-trip={}", link.shape.round_trip_seconds));
    options[role].push_back(fmt::format("--link-bandwidth={}", link.shape.bits_per_second));
  }
  return options;
}

/// Removes the files, so that no run is credited with the outputs of an earlier one.
NamedArrays Trial::take_outputs() const {
  NamedArrays outputs;
  for (std::size_t i = 0; i < output_files_.size(); ++i) {
    outputs[subject_.workload.plan.outputs()[i].name] = load_npy(output_files_[i]);
    std::filesystem::remove(output_files_[i]);
  }
  return outputs;
}

}  // namespace tercet::measure
