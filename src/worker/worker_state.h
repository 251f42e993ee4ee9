#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "base/descriptor.h"
#include "committee/share_store.h"
#include "runtime/tracer.h"
#include "worker/averages.h"
#include "worker/counters.h"
#include "worker/release_log.h"
#include "worker/rules.h"
#include "worker/run_counts.h"

namespace tercet::worker {

/// What one worker's sessions have in common.
class WorkerState {
 public:
  /// With no limits, and nothing on disk.
  explicit WorkerState(Policy policy);
  /// Makes the store's folder if need be, and keeps other workers out of it.
  WorkerState(Rules rules, const std::filesystem::path& folder, runtime::Log log);

  /// Refuses a store that a worker could not open and use whole. It changes nothing, so the worker
  /// may be running.
  static void check_store(const Rules& rules, const std::filesystem::path& folder,
                          const runtime::Log& notice);

  /// Those in force now.
  std::shared_ptr<const Rules> rules() const;
  /// For every later request, also in sessions that are open. It applies the key rotation.
  void set_rules(Rules rules);

 private:
  Descriptor folder_lock_;  // first, since the members below read the folder
  mutable std::mutex mutex_;
  std::shared_ptr<const Rules> rules_;

 public:
  /// For the worker's operator.
  const runtime::Log notice = [](const std::string& /*text*/) {};
  ReleaseLog releases;
  RunCounts runs;
  Averages averages;
  committee::ShareStore store;
  Counters counters;
};

}  // namespace tercet::worker
