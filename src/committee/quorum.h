#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "committee/saved.h"
#include "net/mesh.h"

namespace tercet::committee {

/// What an owner's approval says of one request to run a plan.
struct Approval {
  /// In all.
  std::int64_t runs = 0;
  /// How many of them the request takes.
  std::int64_t cost = 1;

  static auto fields(auto& x) { return std::tie(x.runs, x.cost); }
};

/// Enough of a table's header to tell that another has the same names in another order.
struct Header {
  std::string table;
  /// Digests of the names: sorted, and as they stand.
  std::string names, order;

  static auto fields(auto& x) { return std::tie(x.table, x.names, x.order); }
};

/// What a worker tells the others before any of them acts on a request.
struct Ballot {
  /// Of the request as this worker got it.
  std::string digest = {};
  /// Why this worker will not do it, if it will not.
  std::string objection = {};
  /// Of the name that the request concerns: those that it has, and an id for a new one.
  std::vector<Generation> generations = {};
  std::string new_id = {};
  /// It has shares of that name that were saved under keys or settings that it no longer has.
  bool has_strays = false;
  /// Of a plan: the runs that it knows of, and its own approval if the run needs that.
  std::int64_t runs_spent = 0;
  std::optional<Approval> approval = {};
  /// Of the tables that it brings to that plan.
  std::vector<Header> headers = {};
  /// By table: the part of its privacy budget that this worker knows to be spent, and for its own
  /// tables the whole budget and what the plan takes of it.
  std::map<std::string, std::int64_t> budgets_spent = {};
  std::map<std::string, Approval> budgets = {};

  static auto fields(auto& x) {
    return std::tie(x.digest, x.objection, x.generations, x.new_id, x.has_strays, x.runs_spent,
                    x.approval, x.headers, x.budgets_spent, x.budgets);
  }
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

}  // namespace tercet::committee
