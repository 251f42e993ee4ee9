#include "worker/limits.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "runtime/memory_limit.h"
#include "runtime/memory_model.h"
#include "runtime/work_estimate.h"

namespace tercet::worker {
namespace {

constexpr double words_of_a_held_element = 4;
constexpr double bytes_of_a_handle = 1024;
constexpr double large_request = 32 * mebibyte;

}  // namespace

Limits Limits::none() {
  constexpr double any = std::numeric_limits<double>::infinity();
  return {any, any, any, any, any, any, any, any, 0};
}

void Limits::require_memory(double bytes) const {
  require(
      bytes <= memory_mib * mebibyte,
      "the session would need {:.0f} MiB, and the limit memory_mib is {}; drop tensors, or work "
      "on smaller ones",
      std::ceil(bytes / mebibyte), memory_mib);
}

void Limits::require_room(const runtime::Roster& roster, const plan::Program& program,
                          std::int64_t batch, double held) const {
  require(static_cast<double>(program.instructions.size()) <= instructions,
          "the request has {} instructions, and the limit instructions is {}; reveal or save "
          "something on the way",
          program.instructions.size(), instructions);
  if (std::isinf(memory_mib) && std::isinf(operations)) return;
  const double total = runtime::count_operations(program, batch);
  require(total <= operations,
          "the request takes about {:.1e} operations, and the limit operations is {:.1e}; split it",
          total, operations);
  require_memory(held + runtime::largest_bytes(roster, program, batch));
  const auto peak = static_cast<double>(runtime::estimate_memory(roster, program, batch).peak);
  require_memory(held + peak);
  // The machine may have less than the limit allows.
  if (peak > large_request) runtime::require_memory(roster, program, batch, runtime::Tensors::real);
}

double held_bytes(const runtime::Roster& roster, const Dims& dims) {
  return bytes_of_a_handle + words_of_a_held_element * plan::extent(at_batch(dims, 1)) *
                                 static_cast<double>(roster.ring().word_size());
}

bool RateLimit::take(double per_second) {
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double> since = now - std::exchange(taken_at_, now);
  debt_ = std::max(debt_ - since.count() * per_second, 0.0);
  if (debt_ + 1 > std::max(per_second, 1.0)) return false;
  debt_ += 1;
  return true;
}

}  // namespace tercet::worker
