#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "committee/saved.h"

namespace tercet::worker {

/// The federated averages that a worker has helped to release, whatever has become of their rounds.
///
/// A client that trains one model twice reports nearly the same change twice. Two averages over
/// different clients would then differ by the changes of those in only one. So a client's training
/// of one model is only ever averaged with one set of clients. Any thread may use it.
class Averages {
 public:
  Averages() = default;
  /// Reads the folder's `.average` files, and refuses a damaged one.
  explicit Averages(std::filesystem::path folder);

  /// Refuses a round whose average would break the rule.
  void require_allowed(const committee::Saved& round) const;
  /// Does the same, and notes the average. When it returns, that is on the disk.
  void add(const committee::Saved& round);

 private:
  struct Average {
    std::set<std::string> reporters;
    std::vector<std::string> model_tags;

    static auto fields(auto& x) { return std::tie(x.reporters, x.model_tags); }
  };

  // These need `mutex_`.
  Average allowed(const committee::Saved& round) const;
  void insert(const Average& average);

  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const std::set<std::string>>> reporters_;  // by tag
};

}  // namespace tercet::worker
