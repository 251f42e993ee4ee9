#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "committee/committee.h"
#include "committee/saved.h"
#include "worker/request.h"

namespace tercet::worker {

/// The keys of workers and clients that have been replaced, as a worker's file lists them.
class KeyRotation {
 public:
  KeyRotation() = default;
  /// `new_keys` is by the old key.
  KeyRotation(std::map<std::string, std::string> new_keys,
              const std::vector<Committee>& committees);

  /// `saved` under today's keys, if it is one of the committees' and names an old key.
  std::optional<committee::Saved> apply(const committee::Saved& saved) const;

 private:
  std::map<std::string, std::string> new_keys_;
  /// For each `Committee::share_digest` that a committee has had, the one that it has now.
  std::map<std::string, std::string> share_digests_;
};

}  // namespace tercet::worker
