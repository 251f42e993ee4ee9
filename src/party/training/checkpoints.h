#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "committee/share_store.h"
#include "net/mesh.h"
#include "party/training/learner.h"
#include "party/training/provenance.h"

namespace tercet::training {

/// The names, rings and shapes of the first holder's `shares`, with which a provider deals for
/// loading them. All roles call it together.
NamedShares first_holders_blanks(net::Mesh& mesh, NamedShares shares);

/// One holder's checkpoints, which are saved shares like a worker's. A generation's epoch is the
/// number of steps that are done. One of epoch 0 has no shares, and only marks the folder as used.
class Checkpoints {
 public:
  /// Makes the folder if need be. Refuses one with checkpoints of another provenance.
  Checkpoints(const std::filesystem::path& folder, Provenance provenance,
              const runtime::Log& notice);

  std::vector<committee::Generation> generations() const;
  NamedShares load(const committee::Generation& generation) const;

  /// All holders call it together. The older ones go only once each has written the new one.
  /// Those of steps 1 to `kept_until` stay.
  void save(const committee::Generation& generation, const NamedShares& shares, net::Mesh& mesh,
            int holders, std::int64_t kept_until = 0);

 private:
  Provenance provenance_;
  committee::ShareStore store_;
};

}  // namespace tercet::training
