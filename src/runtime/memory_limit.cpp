#include "runtime/memory_limit.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include "base/require.h"
#include "runtime/memory_model.h"
#include "runtime/work_estimate.h"

namespace tercet::runtime {
namespace {

/// The estimate may be too high by less than this factor.
constexpr double benefit_of_doubt = 2;
constexpr double unlimited = std::numeric_limits<double>::infinity();

/// Of this process's control group and those above it, as a container or systemd sets it.
double group_limit() {
  std::ifstream groups("/proc/self/cgroup");
  std::string line;
  while (getline(groups, line) && !line.starts_with("0::/")) continue;
  if (!groups) return unlimited;
  double least = unlimited;
  std::filesystem::path folder = "/sys/fs";
  for (const std::filesystem::path& name : std::filesystem::path("cgroup") / line.substr(4)) {
    folder /= name;
    if (double bytes = 0; std::ifstream(folder / "memory.max") >> bytes)
      least = std::min(least, bytes);
  }
  return least;
}

double usable_bytes() {
  struct sysinfo machine {};
  if (sysinfo(&machine) != 0) return unlimited;
  const double unit = machine.mem_unit;
  double bytes = std::min(static_cast<double>(machine.totalram) * unit, group_limit()) +
                 static_cast<double>(machine.totalswap) * unit;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return bytes;
}

}  // namespace

void require_memory(const Roster& roster, const plan::Program& program, std::int64_t batch,
                    Tensors tensors) {
  static const double usable = usable_bytes();
  const auto require_at_most = [](double bytes, double most, const char* what) {
    require(bytes <= most,
            "{} would take about {:.1f} GB of memory, and this process may use {:.1f} GB; use a "
            "smaller batch or model, or a machine with more",
            what, bytes / 1e9, usable / 1e9);
  };
  require_at_most(largest_bytes(roster, program, batch), usable, "one tensor of the plan");
  if (tensors == Tensors::blank) return;
  require_at_most(static_cast<double>(estimate_memory(roster, program, batch).peak),
                  benefit_of_doubt * usable, "the run");
}

}  // namespace tercet::runtime
