#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "committee/label.h"
#include "committee/round_state.h"
#include "ring/ring_tensor.h"

// What workers keep under a name, and its file.
//
// Each file of a store but the log has the line `tercet KIND VERSION`, a record, and the SHA-256 of
// both in hexadecimal. NAME.EPOCH.ID.shares has the kind `shares` and holds a `Saved`, and only
// holders write it. NAME.EPOCH.ID.round has the kind `round` and the same record. Its tensors are
// the model, and the sum or the average, as src/worker/round.h lays them out.
//
// In version 1 a `Saved` ends after `bytes`, and in a round it is followed by a `RoundState`
// without `most_samples`.

namespace tercet::committee {

/// Shares belong together only if they are of one generation. Every change starts a new one.
struct Generation {
  std::int64_t epoch = 0;
  /// Random, since two attempts that a crash cut short may have the same epoch.
  std::string id;

  static auto fields(auto& x) { return std::tie(x.epoch, x.id); }
  friend bool operator==(const Generation&, const Generation&) = default;
};

/// One role's components of a secret, at its home scale. A provider's are blank.
struct SavedTensor {
  Port port;
  std::vector<ring::RingTensor> parts;
  /// Of the guard's bit, if the tensor has one.
  std::vector<ring::RingTensor> passed;
  Label label;

  static auto fields(auto& x) { return std::tie(x.port, x.parts, x.passed, x.label); }
};

/// What a rollback would restore: the version of a served model before, or tensors that were
/// replaced by others which may have failed the guard.
struct Standby {
  std::int64_t version = 0;
  std::optional<Plan> plan;
  std::vector<SavedTensor> tensors;

  static auto fields(auto& x) { return std::tie(x.version, x.plan, x.tensors); }
};

/// What a client saved under one name. It holds what `Protocol::save` gave.
struct Saved {
  /// `Committee::share_digest`.
  std::string share_digest;
  std::string name;
  Generation generation;
  Principal owner;
  /// By key: who may query the plan or, if there is none, load the tensors.
  std::set<std::string> readers;
  std::optional<Plan> plan;
  std::vector<SavedTensor> tensors;
  /// What it counts for against its owner's limit.
  std::int64_t bytes = 0;

  /// Of a served plan. It counts from 1.
  std::int64_t version = 0;
  std::optional<Standby> standby;

  /// If the tensors are a federated round's.
  std::optional<RoundState> round;
  /// The `Report::model_tag` of each report in the round.
  std::vector<std::string> model_tags;

  /// What a client brings to the plan, and gets from it.
  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;
  /// By input: the names of its columns as a line of CSV, if the plan records them.
  std::map<std::string, std::string> columns() const;
  /// Those of the standby too.
  std::vector<SavedTensor*> all_tensors();
  /// "a served model", "a federated round" or "saved tensors".
  std::string_view kind() const;

  static auto fields(auto& x) {
    return std::tie(x.share_digest, x.name, x.generation, x.owner, x.readers, x.plan, x.tensors,
                    x.bytes, x.version, x.standby, x.round, x.model_tags);
  }
};

/// What a provider has of it: all that is public, and no share.
Saved without_shares(Saved saved);

std::string file_contents(const Saved& saved);
/// From one of a store's files, of any version.
Saved parse_saved(std::string_view contents, bool is_round);

}  // namespace tercet::committee
