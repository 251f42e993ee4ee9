#include <algorithm>
#include <cmath>
#include <cstdio>

#include "analysis/check/advice.h"
#include "analysis/check/side_by_side.h"
#include "base/files.h"
#include "base/require.h"
#include "check/report.h"
#include "commands.h"
#include "runtime/memory_limit.h"
#include "runtime/roster.h"
#include "runtime/widening.h"
#include "support/console.h"
#include "support/input_files.h"
#include "support/model_files.h"
#include "support/model_plan.h"
#include "support/signals.h"

namespace tercet::command {
namespace {

void require_numbers(const NamedArrays& data) {
  const auto has_numbers = [](const auto& input) { return input.second.size() > 0; };
  require(data.empty() || std::ranges::any_of(data, has_numbers),
          "the inputs are empty, so there is nothing to check; give a sample with some rows");
}

check::Sample sample_of_model(const CheckArguments& arguments) {
  const auto files =
      ModelFiles::open(arguments.model, arguments.inputs, arguments.options, arguments.columns);
  require_safe_to_write({arguments.json}, values_and(files.inputs, {arguments.model}));
  const NamedArrays data = files.read_inputs();
  require_numbers(data);
  return {files.model, data};
}

check::Sample sample_of_plan(const CheckArguments& arguments) {
  require(arguments.options.make_secret.empty() && arguments.options.make_public.empty(),
          "--secret and --public are for an ONNX file; a plan has settled what is secret");
  const Plan plan = Plan::load(arguments.model);
  const InputFiles reader({"--input", "input of the plan", names_of(plan.inputs())},
                          arguments.inputs, arguments.columns, plan.notes(),
                          InputFiles::Order::file);
  require_safe_to_write({arguments.json}, values_and(reader.files(), {arguments.model}));
  NamedArrays data;
  for (const Plan::Input& input : plan.inputs())
    data[input.name] = reader.read(input.name, input.dtype, input.dims).values;
  require_numbers(data);
  return {plan, data};
}

}  // namespace

bool check_model(const CheckArguments& arguments) {
  require(std::isfinite(arguments.tolerance) && arguments.tolerance > 0,
          "--tolerance {}: give a number above 0", arguments.tolerance);
  const auto first = runtime::Roster::with_default_names(arguments.settings);
  const check::Sample sample =
      arguments.model.ends_with(".json") ? sample_of_plan(arguments) : sample_of_model(arguments);
  const runtime::Roster roster = runtime::roster_for(first, sample.program);
  const Settings& given = roster.settings();
  runtime::require_memory(roster, sample.program, sample.batch, runtime::Tensors::real);

  const auto run_with = [&](const Settings& settings, double tolerance) {
    ProgressBar bar;
    return run_side_by_side(sample, settings, tolerance, [&](double done) { bar.show(done); });
  };
  check::Report report{sample, arguments.tolerance, run_with(given, arguments.tolerance)};
  fmt::print("{}", findings_text(report, arguments.by_layer));
  std::fflush(stdout);  // the search may take a while

  if (!report.findings.will_do()) {
    report.suggestion =
        find_settings(sample, report.findings, arguments.tolerance,
                      [&](const Settings& settings, double tolerance) {
                        print_message("trying " + check::options_for(settings, given));
                        return run_with(settings, tolerance);
                      });
  }
  if (!arguments.json.empty()) {
    const DeferredSignals signals;
    write_file(arguments.json, json_of(report), Secrecy::owner_only);
  }
  fmt::print("{}", advice_text(report));
  return report.findings.will_do();
}

}  // namespace tercet::command
