#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <string>

#include "net/mesh.h"
#include "tercet/statistics.h"

namespace tercet::runtime {

/// One role's record of one phase.
struct PhaseRecord {
  /// On the system's monotonic clock, so that processes of one machine can be compared.
  std::chrono::steady_clock::time_point start, end;
  net::Traffic traffic;
};

/// The input, compute and output phases.
using RunRecord = std::array<PhaseRecord, 3>;

/// Adds a run to `total`, from its records by role name. The compute and input phases last from the
/// first start to the last end; the output phase begins where the compute phase ends.
void add_run(Statistics& total, const std::map<std::string, RunRecord>& records);

/// Runs and measures one role's three phases. A barrier follows the first and the last. The caller
/// then calls `Mesh::end_run`.
RunRecord run_phases(net::Mesh& mesh, const std::function<void()>& input,
                     const std::function<void()>& compute, const std::function<void()>& output);

}  // namespace tercet::runtime
