#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "worker/release_log.h"

namespace tercet::worker {

/// The file `runs`: how often each approved plan has run, what is spent of each table's budget, and
/// the secret under which this worker stamps its data. Proposals name the stamps, so losing the
/// counts also ends every approval. Without a folder it keeps nothing. Any thread may use it.
class RunCounts {
 public:
  RunCounts() = default;
  /// Reads the file, and refuses a damaged one. It writes nothing.
  RunCounts(const std::filesystem::path& folder, const Policy& policy, const ReleaseLog& releases);

  /// Brings the file up to date.
  void save();

  /// It changes with the data's contents, and lets nobody test a guess at them.
  std::string stamp_of(const Dataset& dataset) const;
  /// What a proposal that names no stamp stands for: the data as it was when the file was made.
  std::string first_stamp_of(const std::string& name) const;

  /// `key` is a plan's SHA-256, or a `budget_key`.
  std::int64_t spent(const std::string& key) const;
  /// When it returns, the counts are on the disk.
  void set_spent(const std::map<std::string, std::int64_t>& counts);

 private:
  struct Contents {
    std::string secret;
    std::map<std::string, std::string> first_stamps;
    std::map<std::string, std::int64_t> spent;

    static auto fields(auto& x) { return std::tie(x.secret, x.first_stamps, x.spent); }
  };

  std::filesystem::path path_;
  mutable std::mutex mutex_;  // for `contents_.spent` and the file
  Contents contents_;
};

}  // namespace tercet::worker
