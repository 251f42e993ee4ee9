#include "runtime/phases.h"

#include <algorithm>

namespace tercet::runtime {

void add_run(Statistics& total, const std::map<std::string, RunRecord>& records) {
  using Clock = std::chrono::steady_clock;
  const std::array costs{&total.input, &total.compute, &total.output};
  Clock::time_point previous_end;
  for (std::size_t phase = 0; phase < costs.size(); ++phase) {
    Clock::time_point start = Clock::time_point::max();
    Clock::time_point end = Clock::time_point::min();
    std::int64_t rounds = 0;
    for (const auto& [name, record] : records) {
      start = std::min(start, record[phase].start);
      end = std::max(end, record[phase].end);
      rounds = std::max(rounds, record[phase].traffic.rounds);
      costs[phase]->bytes_sent[name] += record[phase].traffic.bytes_sent;
    }
    if (costs[phase] == &total.output) start = previous_end;
    costs[phase]->seconds += std::max(std::chrono::duration<double>(end - start).count(), 0.0);
    costs[phase]->rounds += rounds;
    previous_end = end;
  }
}

RunRecord run_phases(net::Mesh& mesh, const std::function<void()>& input,
                     const std::function<void()>& compute, const std::function<void()>& output) {
  using Clock = std::chrono::steady_clock;
  const auto timed = [&](const std::function<void()>& phase, bool then_barrier) {
    const Clock::time_point start = Clock::now();
    phase();
    if (then_barrier) mesh.barrier();
    return PhaseRecord{start, Clock::now(), mesh.take_traffic()};
  };
  mesh.take_traffic();
  return {timed(input, true), timed(compute, false), timed(output, true)};
}

}  // namespace tercet::runtime
