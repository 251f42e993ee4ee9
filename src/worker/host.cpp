#include "worker/host.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/files.h"
#include "base/require.h"
#include "net/text.h"
#include "party/wording.h"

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
std::optional<Saved> rotated(const Saved& saved, const Store& store, const Rules& rules) {
  std::optional<Saved> renewed = rules.rotation.apply(saved);
  if (!renewed || renewed->shelf == saved.shelf) return renewed;
  const auto is_rival = [&](const Saved& other) { return other.shelf == renewed->shelf; };
  return store.find(saved.name, is_rival).empty() ? renewed : std::nullopt;
}

/// Empty if all shares belong to a committee, now or once the key rotation is applied.
std::string describe_strays(const Store& store, const Rules& rules) {
  std::set<std::string> names;
  for (const Store::Entry& saved :
       store.find([&](const Saved& any) { return !rules.shelves.contains(any.shelf); })) {
    if (!rotated(*saved, store, rules)) names.insert(saved->name);
  }
  if (names.empty()) return "";
  return fmt::format(
      "the store has shares that were saved under other keys or settings than any committee has "
      "now; list each replaced key as a [[rotation]], or have their owners `erase` them: {}",
      net::printable(party::in_words(std::vector(names.begin(), names.end())), longest_list));
}

}  // namespace

Host::Host(Policy policy)
    : rules_(std::make_shared<const Rules>(Rules{std::move(policy), Limits::none()})) {}

Host::Host(Rules rules, const fs::path& folder, session::Log log)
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

void Host::check_store(const Rules& rules, const fs::path& folder, const session::Log& notice) {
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
  const Store store(folder, [&](const std::string& text) {
    notice(text);
    unreadable += 1;
  });
  if (const std::string text = describe_strays(store, rules); !text.empty()) notice(text);
  require(unreadable == 0, "{} file(s) in the store {} cannot be used", unreadable,
          folder.string());
}

std::shared_ptr<const Rules> Host::rules() const {
  const std::lock_guard lock(mutex_);
  return rules_;
}

void Host::set_rules(Rules rules) {
  std::vector<std::pair<Store::Entry, Saved>> changes;
  for (const Store::Entry& saved : store.find([](const Saved& /*any*/) { return true; })) {
    if (std::optional<Saved> renewed = rotated(*saved, store, rules))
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
