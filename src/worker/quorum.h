#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "net/mesh.h"
#include "worker/store.h"

namespace tercet::worker {

/// What a worker tells the others before any of them acts on a request.
struct Ballot {
  /// Of the request as this worker got it.
  std::string digest = {};
  /// Why this worker will not do it, if it will not.
  std::string objection = {};
  /// Of the name that the request concerns: those that it has, and an id for a new one.
  std::vector<Generation> generations = {};
  std::string new_id = {};

  static auto fields(auto& x) { return std::tie(x.digest, x.objection, x.generations, x.new_id); }
};

struct Vote {
  /// In the order of the roles.
  std::vector<Ballot> ballots;
  /// The same at every worker, and empty if all got one request and none objects.
  std::string refusal;
};

/// Swaps ballots among the first `workers` roles of `mesh`. One round.
Vote vote(net::Mesh& mesh, int workers, Ballot own);

/// The newest generation that every worker has.
std::optional<Generation> common_generation(const Vote& vote);
/// One that is newer than all that any worker has.
Generation next_generation(const Vote& vote);

}  // namespace tercet::worker
