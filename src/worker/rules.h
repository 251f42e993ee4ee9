#pragma once

#include <set>
#include <string>

#include "worker/limits.h"
#include "worker/policy.h"
#include "worker/rotation.h"

namespace tercet::worker {

/// What a worker's file says of requests. A reload replaces it as a whole.
struct Rules {
  Policy policy;
  Limits limits;
  /// Of the worker's committees: each `Committee::digest`, and each `Committee::share_digest`.
  std::set<std::string> committees = {};
  std::set<std::string> share_digests = {};
  KeyRotation rotation = {};
};

}  // namespace tercet::worker
