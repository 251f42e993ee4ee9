#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "committee/section.h"
#include "worker/config.h"

namespace tercet::worker {

std::string plain_name_in(const committee::Section& section, std::string_view key,
                          std::string_view what);

/// Reads the [[data]] and [[table]] sections of a worker's file, and the files that they name.
struct Publisher {
  Policy& policy;
  const std::vector<Membership>& memberships;
  std::filesystem::path folder;
  /// `Config::remarks`.
  std::vector<std::string> remarks = {};

  void add_data(const committee::Section& section);
  void add_table(const committee::Section& section);
};

}  // namespace tercet::worker
