#include "committee/share_store.h"

#include <algorithm>

#include "base/files.h"
#include "base/require.h"

namespace tercet::committee {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view shares_extension = ".shares", round_extension = ".round";

/// Of NAME.EPOCH.ID.EXTENSION.
std::string name_in(const fs::path& file) { return file.stem().stem().stem(); }

void remove_file(const fs::path& file) {
  std::error_code error;
  fs::remove(file, error);
  if (error) fail(Failure::other, "cannot remove {}: {}", file.string(), error.message());
}

template <class Iterator>
std::vector<ShareStore::Entry> matching(Iterator first, Iterator last,
                                        const ShareStore::Filter& filter) {
  std::vector<ShareStore::Entry> found;
  for (; first != last; ++first) {
    if (filter(*first->second.first)) found.push_back(first->second.first);
  }
  std::ranges::sort(found, {}, [](const ShareStore::Entry& entry) {
    return std::tie(entry->name, entry->generation.epoch, entry->generation.id);
  });
  return found;
}

}  // namespace

ShareStore::ShareStore(fs::path folder, const runtime::Log& notice) : folder_(std::move(folder)) {
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    const fs::path& path = file.path();
    if (path.extension() != shares_extension && path.extension() != round_extension) continue;
    try {
      insert(parse_saved(read_file(path, "shares"), path.extension() == round_extension), path);
    } catch (const Error& error) {
      notice(fmt::format("cannot use {}: {}", path.string(), error.what()));
      unreadable_.emplace(name_in(path), path);
    }
  }
}

std::vector<ShareStore::Entry> ShareStore::find(const Filter& filter) const {
  const std::lock_guard lock(mutex_);
  return matching(entries_.begin(), entries_.end(), filter);
}

std::vector<ShareStore::Entry> ShareStore::find(const std::string& name,
                                                const Filter& filter) const {
  const std::lock_guard lock(mutex_);
  return matching(entries_.lower_bound(name), entries_.upper_bound(name), filter);
}

std::int64_t ShareStore::size() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(entries_);
}

double ShareStore::bytes_of(const std::string& owner) const {
  const std::lock_guard lock(mutex_);
  return bytes_.contains(owner) ? bytes_.at(owner) : 0;
}

bool ShareStore::has_unreadable(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return unreadable_.contains(name);
}

std::shared_ptr<void> ShareStore::lock(const std::string& share_digest, const std::string& name,
                                       const Principal* owner) {
  const std::lock_guard lock(mutex_);
  for (auto [item, last] = entries_.equal_range(name); owner != nullptr && item != last; ++item) {
    const Saved& saved = *item->second.first;
    require(saved.share_digest != share_digest || saved.owner.key == owner->key,
            "{} belongs to {}{}, who alone may change it; ask them, or save under another name",
            name, saved.owner.name,
            saved.owner.name == owner->name ? " under an earlier key (see [[rotation]])" : "");
  }
  return take_lock({share_digest, name});
}

std::shared_ptr<void> ShareStore::wait_for_lock(const std::string& share_digest,
                                                const std::string& name,
                                                std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  unlocked_.wait_for(lock, timeout, [&] { return !locked_.contains({share_digest, name}); });
  return take_lock({share_digest, name});
}

std::shared_ptr<void> ShareStore::take_lock(const Name& name) {
  require(locked_.insert(name).second, "another session is changing {}; try again", name.second);
  return {this, [this, name](void* /*store*/) {
            const std::lock_guard unlock(mutex_);
            locked_.erase(name);
            unlocked_.notify_all();
          }};
}

void ShareStore::add(Saved saved) {
  fs::path path;
  if (!folder_.empty()) {
    path =
        folder_ / fmt::format("{}.{}.{}{}", saved.name, saved.generation.epoch, saved.generation.id,
                              saved.round ? round_extension : shares_extension);
    write_file(path, file_contents(saved), Secrecy::owner_only, IfPresent::refuse);
  }
  const std::lock_guard lock(mutex_);
  insert(std::move(saved), std::move(path));
}

ShareStore::Entry ShareStore::remember(Saved saved) {
  const std::lock_guard lock(mutex_);
  for (auto [item, last] = entries_.equal_range(saved.name); item != last; ++item) {
    const Entry& known = item->second.first;
    if (known->share_digest == saved.share_digest && known->generation == saved.generation)
      return known;
  }
  return insert(std::move(saved), {});
}

void ShareStore::replace(const Entry& entry, Saved changed) {
  const std::lock_guard lock(mutex_);
  for (auto [item, last] = entries_.equal_range(entry->name); item != last; ++item) {
    if (item->second.first != entry) continue;
    fs::path path = item->second.second;
    if (!path.empty()) write_file(path, file_contents(changed), Secrecy::owner_only);
    forget(item);
    insert(std::move(changed), std::move(path));
    return;
  }
}

void ShareStore::remove(const Filter& filter) {
  const std::lock_guard lock(mutex_);
  remove(entries_.begin(), entries_.end(), filter);
}

void ShareStore::remove(const std::string& name, const Filter& filter) {
  const std::lock_guard lock(mutex_);
  remove(entries_.lower_bound(name), entries_.upper_bound(name), filter);
}

void ShareStore::erase(const std::string& name, const Filter& filter) {
  remove(name, filter);
  std::unique_lock lock(mutex_);
  for (auto [item, last] = unreadable_.equal_range(name); item != last;) {
    remove_file(item->second);
    item = unreadable_.erase(item);
  }
  lock.unlock();
  if (!folder_.empty()) sync_folder_of(folder_ / name);
}

void ShareStore::remove_unfinished() const {
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    if (file.path().filename().string().starts_with(".tercet-")) remove_file(file.path());
  }
}

ShareStore::Entry ShareStore::insert(Saved saved, fs::path path) {
  Entry entry = std::make_shared<const Saved>(std::move(saved));
  entries_.emplace(entry->name, std::pair(entry, std::move(path)));
  bytes_[entry->owner.key] += static_cast<double>(entry->bytes);
  return entry;
}

ShareStore::Entries::iterator ShareStore::forget(Entries::iterator entry) {
  const Saved& saved = *entry->second.first;
  bytes_[saved.owner.key] -= static_cast<double>(saved.bytes);
  return entries_.erase(entry);
}

void ShareStore::remove(Entries::iterator first, Entries::iterator last, const Filter& filter) {
  while (first != last) {
    const auto& [entry, path] = first->second;
    const bool goes = filter(*entry);
    if (goes && !path.empty()) remove_file(path);
    first = goes ? forget(first) : std::next(first);
  }
}

}  // namespace tercet::committee
