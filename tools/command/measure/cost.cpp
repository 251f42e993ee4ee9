#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/require.h"
#include "base/shapes.h"
#include "measure/cost_report.h"
#include "measure/subcommands.h"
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

std::int64_t batch_of(const CostArguments& arguments, const Plan& plan) {
  if (!arguments.batch) return 1;
  require(*arguments.batch > 0, "--batch {}: a batch has 1 row or more", *arguments.batch);
  require(std::ranges::any_of(plan.inputs(), is_batched, &Plan::Input::dims),
          "every size in {} is fixed; leave out --batch", arguments.plan);
  return *arguments.batch;
}

}  // namespace

void cost(const CostArguments& arguments) {
  command::require_safe_to_write({arguments.json}, {arguments.plan});
  const Plan plan = command::load_ordinary_plan(arguments.plan);
  const std::int64_t batch = batch_of(arguments, plan);
  const CostReport report{plan.sha256(), batch, link_of(arguments),
                          compare_protocols(plan, batch, arguments.settings, arguments.protocols)};
  if (!arguments.json.empty()) {
    const command::DeferredSignals signals;
    write_file(arguments.json, json_of(report));
  }
  fmt::print("{}{}", arguments.totals_only ? "" : layers_text(report), totals_text(report));
}

}  // namespace tercet::measure
