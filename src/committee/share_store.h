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
#include <vector>

#include "committee/saved.h"
#include "runtime/tracer.h"

namespace tercet::committee {

/// One worker's saved shares: in memory, and with a folder also on disk. Any thread may use it.
/// What takes a name costs the same however many other names there are.
class ShareStore {
 public:
  using Entry = std::shared_ptr<const Saved>;
  using Filter = std::function<bool(const Saved&)>;

  ShareStore() = default;
  /// Reads what the folder has, and changes nothing. A file that cannot be read is reported.
  ShareStore(std::filesystem::path folder, const runtime::Log& notice);

  /// In the order of their names and epochs.
  std::vector<Entry> find(const Filter& filter) const;
  std::vector<Entry> find(const std::string& name, const Filter& filter) const;
  std::int64_t size() const;
  /// The sum of `Saved::bytes` over what this key owns.
  double bytes_of(const std::string& owner) const;
  bool has_unreadable(const std::string& name) const;

  /// Keeps other sessions from changing the name while the result lives. Refuses a name that is
  /// locked, or that has another owner than `owner`, if that is given.
  std::shared_ptr<void> lock(const std::string& share_digest, const std::string& name,
                             const Principal* owner);
  /// The same for any client, which waits for up to `timeout` for its turn.
  std::shared_ptr<void> wait_for_lock(const std::string& share_digest, const std::string& name,
                                      std::chrono::milliseconds timeout);

  /// When it returns, the shares survive a crash.
  void add(Saved saved);
  /// In memory only, unless that generation is there already.
  Entry remember(Saved saved);
  /// Writes `changed`, which has the same name and generation, over `entry`.
  void replace(const Entry& entry, Saved changed);

  void remove(const Filter& filter);
  void remove(const std::string& name, const Filter& filter);
  /// Removes the same, and the name's unreadable files. When it returns, no crash brings them back.
  void erase(const std::string& name, const Filter& filter);
  /// Deletes what a crash left half written. No other process may be using the folder.
  void remove_unfinished() const;

 private:
  using Name = std::pair<std::string, std::string>;
  using Entries = std::multimap<std::string, std::pair<Entry, std::filesystem::path>>;

  // These need `mutex_`.
  std::shared_ptr<void> take_lock(const Name& name);
  Entry insert(Saved saved, std::filesystem::path path);
  Entries::iterator forget(Entries::iterator entry);
  void remove(Entries::iterator first, Entries::iterator last, const Filter& filter);

  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  Entries entries_;  // by name
  std::multimap<std::string, std::filesystem::path> unreadable_;
  std::map<std::string, double> bytes_;  // by the owner's key
  std::set<Name> locked_;
  std::condition_variable unlocked_;
};

}  // namespace tercet::committee
