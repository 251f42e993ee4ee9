#include "analysis/workloads.h"

#include <benchmark/benchmark.h>

#include <string>

#include "analysis/answer_key.h"
#include "protocols/registry.h"
#include "tercet/session.h"

// The workloads of `tercet bench` under each protocol, with all roles as threads and links in
// memory: the time is that of the compute phase without TLS.

namespace tercet::measure {
namespace {

void time_workload(benchmark::State& state, const std::string& protocol,
                   const StandardWorkload& standard) {
  const Workload workload = standard.make();
  const AnswerKey key(workload.plan, workload.inputs);
  while (state.KeepRunning()) {
    Session session = Session::local({.protocol = protocol});
    const Accuracy accuracy = key.check(session.run(workload.plan, workload.inputs));
    if (!accuracy.is_correct()) return state.SkipWithError(accuracy.fault.c_str());

    const PhaseCost cost = session.statistics().compute;
    std::int64_t bytes = 0;
    for (const auto& [role, sent] : cost.bytes_sent) bytes += sent;
    state.SetIterationTime(cost.seconds);
    state.counters["rounds"] = static_cast<double>(cost.rounds);
    state.counters["bytes"] = static_cast<double>(bytes);
    state.counters["error"] = accuracy.largest_error;
  }
}

[[maybe_unused]] const bool registered = [] {
  for (const StandardWorkload& standard : standard_workloads()) {
    for (const protocols::ProtocolInfo& module : protocols::all_protocols()) {
      if (!module.is_private()) continue;
      const std::string protocol(module.name);
      const std::string name = "workload/" + std::string(standard.name) + "/" + protocol;
      benchmark::RegisterBenchmark(name.c_str(), time_workload, protocol, standard)
          ->UseManualTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace tercet::measure
