#pragma once

#include <chrono>
#include <cstdint>

#include "plan/program.h"
#include "runtime/roster.h"

namespace tercet::worker {

constexpr double mebibyte = 1 << 20;

/// What one worker grants. docs/workers.md explains each, under the same name.
struct Limits {
  double memory_mib = 4096;
  double request_mib = 16;
  double instructions = 100'000;
  double operations = 1e12;
  double requests_per_second = 5000;
  double sessions = 64;
  double sessions_per_client = 16;
  double store_mib = 2048;
  double fewest_reports = 3;
  double least_noise_multiplier = 0;

  static Limits none();

  /// Refuses a session that would need `bytes`.
  void require_memory(double bytes) const;

  /// Refuses a program that is too long, too slow or too large beside the `held` bytes.
  void require_room(const runtime::Roster& roster, const plan::Program& program, std::int64_t batch,
                    double held) const;
};

/// What a tensor counts for while a session keeps it: its shares, and the mask that it may get.
double held_bytes(const runtime::Roster& roster, const Dims& dims);

/// Grants up to a second's worth of requests at once, and then at the rate.
class RateLimit {
 public:
  bool take(double per_second);

 private:
  std::chrono::steady_clock::time_point taken_at_ = std::chrono::steady_clock::now();
  double debt_ = 0;
};

}  // namespace tercet::worker
