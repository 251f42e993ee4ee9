#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "worker/policy.h"

namespace tercet::worker {

/// Something that left a worker in a form that its receiver can read.
struct Release {
  /// "reveal", "move", "run", "query", "generate", "fetch" or "average".
  std::string_view request;
  Principal client;
  Principal receiver;
  std::vector<Port> values;
  Label label;
  /// The SHA-256 of the plan that was run, or the name of what is served or averaged.
  std::string plan = {};
  bool is_approved = false;
  /// Of what is served.
  std::int64_t version = 0;
};

/// The file releases.jsonl. Without a folder it keeps nothing. Any thread may use it.
class ReleaseLog {
 public:
  ReleaseLog() = default;
  explicit ReleaseLog(const std::filesystem::path& folder) : path_(folder / "releases.jsonl") {}

  /// Call it before anything is sent: when it returns, the line is on the disk.
  void record(const Release& release);

  /// Refuses unless the file can be opened, and its folder can take new data now.
  void require_writable() const;

  /// By a plan's SHA-256: the approved runs that the file still has lines of.
  std::map<std::string, std::int64_t> approved_runs() const;

 private:
  std::filesystem::path path_;
  std::mutex mutex_;
};

}  // namespace tercet::worker
