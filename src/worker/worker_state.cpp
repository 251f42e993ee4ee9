#include "worker/worker_state.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/files.h"
#include "base/require.h"
#include "base/text.h"

namespace tercet::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_list = 300;

[[noreturn]] void refuse_to_make(const fs::path& folder, const std::string& cause) {
  refuse(
      "cannot make the store {}: {}; set `store` in the worker's file to a place that it may "
      "write",
      folder.string(), cause);
}

Descriptor open_folder(const fs::path& folder) {
  Descriptor opened(folder, O_RDONLY | O_DIRECTORY);
  if (opened.number() >= 0) return opened;
  const std::string cause = last_error();
  refuse("cannot open the store {}: {}", folder.string(), cause);
}

Descriptor lock_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) refuse_to_make(folder, last_error());
  Descriptor lock = open_folder(folder);
  require(flock(lock.number(), LOCK_EX | LOCK_NB) == 0,
          "another worker uses the store {}; stop it, or give each its own", folder.string());
  return lock;
}

/// `saved` under today's keys, unless something newer has taken its name there.
std::optional<committee::Saved> rotated(const committee::Saved& saved,
                                        const committee::ShareStore& store, const Rules& rules) {
  std::optional<committee::Saved> renewed = rules.rotation.apply(saved);
  if (!renewed || renewed->share_digest == saved.share_digest) return renewed;
  const auto is_rival = [&](const committee::Saved& other) {
    return other.share_digest == renewed->share_digest;
  };
  return store.find(saved.name, is_rival).empty() ? renewed : std::nullopt;
}

/// Empty if all shares belong to a committee, now or once the key rotation is applied.
std::string describe_strays(const committee::ShareStore& store, const Rules& rules) {
  std::set<std::string> names;
  for (const committee::ShareStore::Entry& saved : store.find([&](const committee::Saved& any) {
         return !rules.share_digests.contains(any.share_digest);
       })) {
    if (!rotated(*saved, store, rules)) names.insert(saved->name);
  }
  if (names.empty()) return "";
  return fmt::format(
      "the store has shares that were saved under other keys or settings than any committee has "
      "now; list each replaced key as a [[rotation]], or have their owners `erase` them: {}",
      printable(in_words(std::vector(names.begin(), names.end())), longest_list));
}

}  // namespace

WorkerState::WorkerState(Policy policy)
    : rules_(std::make_shared<const Rules>(Rules{std::move(policy), Limits::none()})) {}

WorkerState::WorkerState(Rules rules, const fs::path& folder, runtime::Log log)
    : folder_lock_(lock_folder(folder)),
      notice(std::move(log)),
      releases(folder),
      runs(folder, rules.policy, releases),
      averages(folder),
      store(folder, notice) {
  store.remove_unfinished();
  releases.require_writable();
  runs.save();
  set_rules(std::move(rules));
}

void WorkerState::check_store(const Rules& rules, const fs::path& folder,
                              const runtime::Log& notice) {
  if (access(folder.c_str(), F_OK) != 0 && errno == ENOENT) {
    const fs::path parent = folder_of(folder.has_filename() ? folder : folder.parent_path());
    if (access(parent.c_str(), W_OK | X_OK) != 0) refuse_to_make(folder, last_error());
    return;
  }
  open_folder(folder);
  const ReleaseLog releases(folder);
  releases.require_writable();
  const RunCounts runs(folder, rules.policy, releases);
  const Averages averages(folder);
  int unreadable = 0;
  const committee::ShareStore store(folder, [&](const std::string& text) {
    notice(text);
    unreadable += 1;
  });
  if (const std::string text = describe_strays(store, rules); !text.empty()) notice(text);
  require(unreadable == 0, "{} file(s) in the store {} cannot be used", unreadable,
          folder.string());
}

std::shared_ptr<const Rules> WorkerState::rules() const {
  const std::lock_guard lock(mutex_);
  return rules_;
}

void WorkerState::set_rules(Rules rules) {
  std::vector<std::pair<committee::ShareStore::Entry, committee::Saved>> changes;
  for (const committee::ShareStore::Entry& saved :
       store.find([](const committee::Saved& /*any*/) { return true; })) {
    if (std::optional<committee::Saved> renewed = rotated(*saved, store, rules))
      changes.emplace_back(saved, std::move(*renewed));
  }
  for (auto& [saved, renewed] : changes) {
    store.replace(saved, std::move(renewed));
    notice(fmt::format("{} is now saved under the new keys", saved->name));
  }
  if (const std::string text = describe_strays(store, rules); !text.empty()) notice(text);
  const std::lock_guard lock(mutex_);
  rules_ = std::make_shared<const Rules>(std::move(rules));
}

}  // namespace tercet::worker
