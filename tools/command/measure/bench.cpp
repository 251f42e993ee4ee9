#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "analysis/cost/time_model.h"
#include "base/files.h"
#include "base/require.h"
#include "measure/bench_report.h"
#include "measure/subcommands.h"
#include "measure/table.h"
#include "plan/contents.h"
#include "plan/reference.h"
#include "runtime/memory_limit.h"
#include "support/console.h"
#include "support/named_values.h"

namespace tercet::measure {
namespace {

/// To start the processes, connect them, and read and write the files.
constexpr double seconds_to_launch = 0.15;
/// A shorter run is not announced.
constexpr double long_run_seconds = 5;

struct Entry {
  Subject subject;
  std::vector<Forecast> forecasts;
};

void check_usage(const BenchArguments& arguments) {
  require(arguments.repeats > 0, "--repeats {}: give 1 or more", arguments.repeats);
  require(std::isfinite(arguments.tolerance) && arguments.tolerance >= 0,
          "--tolerance {}: give a number, 0 or more", arguments.tolerance);
  require(arguments.chart.empty() || arguments.chart.ends_with(".svg"),
          "--chart {}: the chart is SVG; give a name that ends in .svg", arguments.chart);
  command::require_safe_to_write({arguments.json, arguments.chart}, {});
}

std::vector<Link> links_of(const BenchArguments& arguments) {
  std::vector<Link> links;
  for (const std::string& name : arguments.links) {
    if (std::ranges::count(links, name, &Link::name) == 0) links.push_back(link_named(name));
  }
  if (links.empty()) links.push_back(link_named("loopback"));
  return links;
}

std::vector<Subject> subjects_of(const BenchArguments& arguments) {
  std::vector<Subject> subjects;
  for (const std::string& name : arguments.workloads) {
    if (std::ranges::count(subjects, name, &Subject::name) > 0) continue;
    subjects.push_back(subject_of(workload_named(name)));
  }
  if (!arguments.model.empty()) {
    subjects.push_back(subject_of(arguments.model, arguments.inputs, arguments.columns,
                                  {arguments.json, arguments.chart}));
  }
  if (!subjects.empty()) return subjects;
  for (const StandardWorkload& standard : standard_workloads()) {
    if (standard.is_default) subjects.push_back(subject_of(standard));
  }
  return subjects;
}

/// A protocol that cannot run a subject is left out, unless it was asked for by name.
std::vector<Entry> entries_of(const BenchArguments& arguments) {
  std::vector<Entry> entries;
  for (Subject& subject : subjects_of(arguments)) {
    const Workload& workload = subject.workload;
    const std::int64_t batch = plan::batch_of(workload.plan, workload.inputs);
    Comparison comparison =
        compare_protocols(workload.plan, batch, arguments.settings, arguments.protocols);
    // The answer key is worked out before any role could refuse.
    runtime::require_memory(comparison.forecasts[0].roster, PlanAccess::program(workload.plan),
                            batch, runtime::Tensors::real);
    for (const auto& [protocol, reason] : comparison.refusals) {
      require(arguments.protocols.empty(), "{} under {}: {}", subject.title, protocol, reason);
      command::print_message(
          fmt::format("leaving out {} under {}: {}", subject.title, protocol, reason));
    }
    entries.push_back({std::move(subject), std::move(comparison.forecasts)});
  }
  return entries;
}

void announce(const std::vector<Entry>& entries, const std::vector<Link>& links, int repeats) {
  double seconds = 0;
  std::int64_t runs = 0;
  for (const Entry& entry : entries) {
    for (const Forecast& forecast : entry.forecasts) {
      for (const Link& link : links) {
        runs += repeats;
        seconds += repeats * (seconds_to_launch + estimate_time(forecast, link.shape).seconds() +
                              seconds_around(forecast, link.shape));
      }
    }
  }
  if (seconds < long_run_seconds) return;
  command::print_message(
      fmt::format("{} run{} should take about {}", runs, runs == 1 ? "" : "s", in_time(seconds)));
}

void print_now(const std::string& text) {
  fmt::print("{}", text);
  std::fflush(stdout);
}

std::vector<Result> run_all(const std::vector<Entry>& entries, const std::vector<Link>& links,
                            const BenchArguments& arguments) {
  std::size_t title_width = std::string_view("Workload").size();
  for (const Entry& entry : entries)
    title_width = std::max(title_width, entry.subject.title.size());
  std::optional<Rates> rates;
  if (arguments.floor) rates = measure_rates(entries.at(0).forecasts.at(0).roster.settings());
  std::vector<Result> results;
  for (const Entry& entry : entries) {
    const Workload& workload = entry.subject.workload;
    const AnswerKey key(workload.plan, workload.inputs, arguments.tolerance);
    const Trial trial(entry.subject, key);
    for (const Link& link : links) {
      for (const Forecast& forecast : entry.forecasts) {
        results.push_back(trial.measure(forecast, link, arguments.repeats));
        if (rates) results.back().floor = floor_of(workload, forecast.roster.settings(), *rates);
        if (results.size() == 1) print_now(heading_line(title_width));
        print_now(line_of(results.back(), title_width));
      }
    }
  }
  print_now(
      "\nOnline is from shared inputs to shared outputs, and includes the provider's live "
      "dealing.\n"
      "Memory is the largest role's. Error is the largest difference from floating point.\n");
  if (rates) {
    print_now(fmt::format(
        "Floors are at {:.3f} ns for a multiply-add, {:.3f} ns for a byte of AES and {:.3f} ns for "
        "a byte sent.\n",
        rates->multiply_add * 1e9, rates->aes_byte * 1e9, rates->sent_byte * 1e9));
  }
  return results;
}

void write_reports(const std::vector<Result>& results, const BenchArguments& arguments) {
  const command::DeferredSignals signals;
  std::vector<PendingFile> files;
  if (!arguments.json.empty()) {
    files.emplace_back(arguments.json, json_of(results, arguments.tolerance));
  }
  if (!arguments.chart.empty()) files.emplace_back(arguments.chart, chart_of(results));
  for (PendingFile& file : files) file.commit();
}

}  // namespace

void bench(const BenchArguments& arguments) {
  check_usage(arguments);
  const std::vector<Link> links = links_of(arguments);
  const std::vector<Entry> entries = entries_of(arguments);
  announce(entries, links, arguments.repeats);
  const std::vector<Result> results = run_all(entries, links, arguments);
  write_reports(results, arguments);
  for (const Result& result : results) {
    if (result.accuracy.is_correct()) continue;
    fail(Failure::other,
         "wrong result for {} under {}: {}; a small error needs more --frac-bits or a larger "
         "--tolerance, and a huge one a wider --ring",
         result.title, result.settings.protocol, result.accuracy.fault);
  }
}

}  // namespace tercet::measure
