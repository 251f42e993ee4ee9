#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "committee/committee.h"
#include "committee/label.h"
#include "plan/program.h"
#include "ring/ring_tensor.h"
#include "worker/request.h"

namespace tercet::worker {

/// Among readers: every client that the worker knows.
inline const std::string every_client = "*";

/// Data that this worker publishes.
struct Dataset {
  Published listing;
  /// Of its contents. It never leaves the worker, since it would confirm a guess at them.
  std::string digest = {};
  /// The names in a table's header.
  std::vector<std::string> columns = {};
  /// By key.
  std::set<std::string> readers = {};
  /// The digests of those that may hold its shares.
  std::set<std::string> committees = {};
  /// For each of the worker's committees, by `Committee::digest`.
  std::map<std::string, ring::RingTensor> encoded = {};
};

/// By a plan's SHA-256: how often it may run in all.
using Approvals = std::map<std::string, std::int64_t>;

/// One worker's rules. It judges its own data and its clients' inputs, and leaves another worker's
/// data to that worker, without whose vote nothing runs.
struct Policy {
  Principal self;
  std::vector<Principal> clients = {};
  std::map<std::string, Dataset> datasets = {};
  /// Their parts are among `datasets`.
  std::map<std::string, TableListing> tables = {};
  /// Asked each time that one is needed, so that an owner can approve and revoke at any time.
  std::function<Approvals()> approvals = [] { return Approvals(); };

  /// Null if no client has that key.
  const Principal* client(const std::string& key) const;
  /// The keys of clients, given by name or as `every_client`. Refuses an unknown name.
  std::set<std::string> keys_of(const std::vector<std::string>& names) const;
  /// The other way round. It leaves out a key that is no client's.
  std::vector<std::string> names_of(const std::set<std::string>& keys) const;
  bool is_among(const std::set<std::string>& readers, const Principal& reader) const;

  /// A source that `reader` may not see, or null.
  const Source* forbidden(const Label& label, const Principal& reader) const;
  void require_reader(const Label& label, const Principal& reader) const;
  void require_committee(const Label& label, const Committee& committee) const;

  /// This worker's own, as `source` names it. Refuses another version, type or shape.
  const Dataset& dataset(const Source& source, const plan::Type& type) const;

 private:
  bool is_own(const Source& source) const;
  const Dataset* find(const Source& source) const;
};

}  // namespace tercet::worker
