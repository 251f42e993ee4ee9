#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "committee/committee.h"
#include "committee/session_file.h"
#include "crypto/identity.h"
#include "worker/rules.h"

namespace tercet::worker {

/// A committee that this worker is part of.
struct Membership {
  std::string name;
  committee::SessionFile file;
  Committee committee;
  RoleId self;
};

/// One organisation's file for its worker, with the key and the data that it names.
/// docs/workers.md describes the format.
struct Config {
  crypto::Identity identity;
  std::vector<Membership> memberships;
  net::Address listen;
  std::optional<net::Address> metrics;
  std::filesystem::path store;
  Rules rules;
  /// For the operator: what was skipped in the files of data.
  std::vector<std::string> remarks;

  /// An error names the file, the line and the mend.
  static Config load(const std::filesystem::path& path);
};

}  // namespace tercet::worker
