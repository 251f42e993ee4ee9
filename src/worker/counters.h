#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

// What a worker counts over all its sessions. Nothing here depends on a secret.

namespace tercet::worker {

/// How long requests took, as a Prometheus histogram.
struct Latency {
  /// The upper bounds, in seconds, of all buckets but the last.
  static constexpr std::array bounds{0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1., 3., 10., 30., 100.};

  std::array<std::atomic<std::int64_t>, bounds.size() + 1> buckets{};
  std::atomic<std::int64_t> nanoseconds = 0;

  void add(std::chrono::nanoseconds time) {
    std::size_t bucket = 0;
    while (bucket < bounds.size() && std::chrono::duration<double>(time).count() > bounds[bucket])
      ++bucket;
    buckets[bucket] += 1;
    nanoseconds += time.count();
  }
};

struct Counters {
  std::atomic<std::int64_t> sessions = 0;
  std::atomic<std::int64_t> tensors = 0;
  std::atomic<std::int64_t> tensor_bytes = 0;
  std::atomic<std::int64_t> requests = 0;
  std::atomic<std::int64_t> refusals = 0;
  std::atomic<std::int64_t> releases = 0;
  std::atomic<std::int64_t> failures = 0;
  std::atomic<std::int64_t> bytes_sent = 0;

  /// Of the requests that were performed: queries, runs of plans and steps of texts, and all
  /// others.
  Latency query_latency, other_latency;

  /// Sessions that could not be linked, or broke during a request, since work was last done.
  std::atomic<std::int64_t> failures_in_a_row = 0;
  std::atomic<std::chrono::steady_clock::time_point> last_failure =
      std::chrono::steady_clock::time_point();
};

}  // namespace tercet::worker
