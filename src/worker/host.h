#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <utility>

#include "session/tracer.h"
#include "worker/ledger.h"
#include "worker/limits.h"
#include "worker/policy.h"
#include "worker/store.h"

namespace tercet::worker {

/// Over all sessions. None depends on a secret.
struct Counters {
  std::atomic<std::int64_t> sessions = 0;
  std::atomic<std::int64_t> tensors = 0;
  std::atomic<std::int64_t> tensor_bytes = 0;
  std::atomic<std::int64_t> requests = 0;
  std::atomic<std::int64_t> refusals = 0;
  std::atomic<std::int64_t> releases = 0;
  std::atomic<std::int64_t> failures = 0;
  std::atomic<std::int64_t> bytes_sent = 0;
};

/// What one worker's sessions have in common.
struct Host {
  /// With no limits, and nothing on disk.
  explicit Host(Policy rules) : policy(std::move(rules)), limits(Limits::none()) {}
  Host(Policy rules, const Limits& bounds, const std::filesystem::path& folder, session::Log log)
      : policy(std::move(rules)),
        limits(bounds),
        notice(std::move(log)),
        ledger(folder),
        store(folder, notice) {}

  const Policy policy;
  const Limits limits;
  /// For the worker's operator.
  const session::Log notice = [](const std::string& /*text*/) {};
  Ledger ledger;
  Store store;
  Counters counters;
};

}  // namespace tercet::worker
