#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "session/tracer.h"
#include "worker/policy.h"

namespace tercet::worker {

/// Shares belong together only if they are of one generation. Saving and refreshing start a new
/// one.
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

/// What a client saved under one name. It holds shares, and never a mask or a key.
struct Saved {
  /// `Committee::shelf`.
  std::string shelf;
  std::string name;
  Generation generation;
  Principal owner;
  /// By key: who may query the plan or, if there is none, load the tensors.
  std::set<std::string> readers;
  std::optional<Plan> plan;
  std::vector<SavedTensor> tensors;
  /// What it counts for against its owner's limit.
  std::int64_t bytes = 0;
  /// If the tensors are a federated round's. It follows the `fields`, in a file of its own kind.
  std::optional<RoundState> round;

  /// Of the plan, less those that the tensors stand for.
  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;

  static auto fields(auto& x) {
    return std::tie(x.shelf, x.name, x.generation, x.owner, x.readers, x.plan, x.tensors, x.bytes);
  }
};

/// From one of a store's files.
Saved parse_saved(std::string_view contents, bool is_round);

/// One worker's saved shares: in memory, and with a folder also on disk. Any thread may use it.
class Store {
 public:
  using Entry = std::shared_ptr<const Saved>;
  using Filter = std::function<bool(const Saved&)>;

  Store() = default;
  /// Reads what the folder has. A file that cannot be read is reported, and left as it is.
  Store(std::filesystem::path folder, const session::Log& notice);

  std::vector<Entry> find(const Filter& filter) const;

  /// Keeps other sessions from changing the name while the result lives. Refuses a name that is
  /// locked, or is another client's.
  std::shared_ptr<void> lock(const std::string& shelf, const std::string& name,
                             const Principal& client);
  /// The same for any client, which waits for up to `patience` for its turn.
  std::shared_ptr<void> wait_for_lock(const std::string& shelf, const std::string& name,
                                      std::chrono::milliseconds patience);

  /// When it returns, the shares survive a crash.
  void add(Saved saved);
  void remove(const Filter& filter);

 private:
  using Name = std::pair<std::string, std::string>;

  /// Needs `mutex_`.
  std::shared_ptr<void> take_lock(const Name& name);

  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  std::map<Entry, std::filesystem::path> entries_;
  std::set<Name> locked_;
  std::condition_variable unlocked_;
};

}  // namespace tercet::worker
