#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/files.h"
#include "base/require.h"
#include "base/shapes.h"
#include "measure/cost_report.h"
#include "measure/subcommands.h"
#include "onnx/import/loading.h"
#include "party/training/learner.h"
#include "support/model_plan.h"
#include "support/named_values.h"
#include "support/signals.h"

namespace tercet::measure {
namespace {

Link link_of(const CostArguments& arguments) {
  Link link = link_named(arguments.link);
  if (const auto milliseconds = arguments.round_trip_milliseconds) {
    require(std::isfinite(*milliseconds) && *milliseconds >= 0,
            "--latency {}: give the round-trip time in milliseconds, 0 or more", *milliseconds);
    link.shape.round_trip_seconds = *milliseconds / 1e3;
    link.name = "custom";
  }
  if (const auto megabits = arguments.megabits_per_second) {
    require(std::isfinite(*megabits) && *megabits > 0,
            "--bandwidth {}: give megabits a second, more than 0", *megabits);
    link.shape.bits_per_second = *megabits * 1e6;
    link.name = "custom";
  }
  return link;
}

void require_open_batch(const CostArguments& arguments, bool is_open) {
  require(is_open || !arguments.batch, "every size in {} is fixed; leave out --batch",
          arguments.file);
}

Plan plan_in_file(const CostArguments& arguments) {
  require(arguments.dimensions.empty() && arguments.options.make_secret.empty() &&
              arguments.options.make_public.empty(),
          "--dim, --secret and --public are for a model, whose name ends in .onnx; a plan has "
          "settled them");
  Plan plan = Plan::load(arguments.file);
  require_open_batch(arguments, std::ranges::any_of(plan.inputs(), is_batched, &Plan::Input::dims));
  return plan;
}

/// The plan of `tercet run`, for inputs whose symbolic first axes have the size `batch`.
Plan plan_of_model(const CostArguments& arguments, std::int64_t batch) {
  const ModelOptions options = command::with_dimensions(arguments.options, arguments.dimensions);
  std::map<std::string, Shape> shapes;
  std::set<std::string> first_axes, missing;
  for (const onnx::DeclaredInput& input : onnx::declared_inputs(arguments.file)) {
    Shape& shape = shapes[input.name] = input.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      const std::string& name = input.dimension_names[axis];
      const auto given = options.dimensions.find(name);
      shape[axis] = given == options.dimensions.end() ? batch : given->second;
      if (given == options.dimensions.end()) (axis == 0 ? first_axes : missing).insert(name);
    }
  }
  std::string wanted;
  for (const std::string& name : missing) {
    if (!first_axes.contains(name)) wanted += fmt::format(" --dim {}=SIZE", command::shown(name));
  }
  require(wanted.empty(), "the cost of {} depends on sizes that it leaves open; give{}",
          arguments.file, wanted);
  require_open_batch(arguments, !first_axes.empty());
  return command::plan_of(onnx::load_for_shapes(arguments.file, options, shapes), "alice", "bob");
}

/// A training step is costed as the second of its run, when nobody knows the weights any more. Its
/// default range is that of a new session file.
Comparison comparison_of(const CostArguments& arguments, const Plan& plan, std::int64_t batch) {
  Settings settings = arguments.settings;
  if (!training::is_step(plan))
    return compare_protocols(plan, batch, settings, arguments.protocols);
  const training::Step step(plan);
  if (settings.range == ValueRange::automatic) settings.range = ValueRange::wide;
  if (settings.range == ValueRange::network && settings.frac_bits == Settings::usual_frac_bits)
    settings.frac_bits = step.frac_bits;
  require(settings.frac_bits == Settings::usual_frac_bits || settings.frac_bits >= step.frac_bits,
          "the training step needs --frac-bits {} or more", step.frac_bits);
  return compare_protocols(plan, batch, settings, arguments.protocols,
                           [&](const runtime::Roster& roster) {
                             return training::blank_run_of(roster, step, {}, {1, 2});
                           });
}

}  // namespace

void cost(const CostArguments& arguments) {
  command::require_safe_to_write({arguments.json}, {arguments.file});
  const std::int64_t batch = arguments.batch.value_or(1);
  require(batch > 0, "--batch {}: a batch has 1 row or more", batch);
  const Plan plan =
      arguments.file.ends_with(".onnx") ? plan_of_model(arguments, batch) : plan_in_file(arguments);
  const CostReport report{plan.sha256(), batch, link_of(arguments),
                          comparison_of(arguments, plan, batch)};
  if (!arguments.json.empty()) {
    const command::DeferredSignals signals;
    write_file(arguments.json, json_of(report));
  }
  fmt::print("{}{}{}", arguments.by_layer ? layers_text(report) : "",
             arguments.totals_only ? "" : operations_text(report), totals_text(report));
}

}  // namespace tercet::measure
