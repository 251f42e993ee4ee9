#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "worker/policy.h"

namespace tercet::worker {

/// Something that left a worker in a form that its receiver can read.
struct Release {
  /// "reveal", "move", "run", "query", "fetch" or "average".
  std::string_view request;
  Principal client;
  Principal receiver;
  std::vector<Port> values;
  Label label;
  /// The SHA-256 of the plan that was run, or the name of what is served or averaged.
  std::string plan = {};
  bool is_approved = false;
};

/// What a worker has released, and how often it has run each approved plan. Without a folder it
/// keeps nothing. Any thread may use it.
class Ledger {
 public:
  Ledger() = default;
  /// Makes the folder if need be, and keeps other workers out of it.
  explicit Ledger(const std::filesystem::path& folder);

  /// Holds one of the `allowed` runs of a plan while the result lives. Refuses if none is left.
  std::shared_ptr<void> reserve(const std::string& plan, std::int64_t allowed);
  /// Uses a reserved run up for good.
  void spend(const std::string& plan);

  /// Call it before anything is sent: when it returns, the line is on the disk.
  void record(const Release& release);

 private:
  std::filesystem::path runs_path_;
  std::filesystem::path log_path_;
  Descriptor lock_;
  std::mutex mutex_;
  std::map<std::string, std::int64_t> spent_;
  std::map<std::string, std::int64_t> reserved_;
};

}  // namespace tercet::worker
