#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "tercet/plan.h"

// Which identifiers two owners have in common. Only their hashes go onto shares.

namespace tercet::tables {

struct Intersection {
  std::array<std::string, 2> owners;
  std::array<std::int64_t, 2> capacities{};
  /// Of the owners.
  std::vector<std::string> recipients;
  bool is_count = false;

  /// Each recipient has one output, with its own name: the count, or else whether each of its own
  /// identifiers matches.
  Plan plan() const;
  /// For the owner with that index. No identifier may repeat.
  NamedArrays inputs(std::size_t owner, const std::vector<std::string>& identifiers) const;
};

}  // namespace tercet::tables
