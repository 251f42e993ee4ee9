#include "worker/store.h"

#include <algorithm>

#include "base/files.h"
#include "base/require.h"
#include "base/shapes.h"
#include "crypto/sha256.h"
#include "worker/codec.h"

// docs/formats.md describes the file.

namespace tercet::worker {
namespace {

namespace fs = std::filesystem;

struct Kind {
  std::string_view magic, heading, extension;
};
constexpr Kind shares_kind{"tercet shares ", "tercet shares 1\n", ".shares"};
constexpr Kind round_kind{"tercet round ", "tercet round 1\n", ".round"};
constexpr std::size_t checksum_size = 64;

}  // namespace

Saved parse_saved(std::string_view contents, bool is_round) {
  const auto& [magic, heading, extension] = is_round ? round_kind : shares_kind;
  require(contents.starts_with(heading) || !contents.starts_with(magic),
          "it has a newer format; install a newer Tercet");
  const std::string_view body =
      contents.substr(0, contents.size() - std::min(contents.size(), checksum_size));
  require(body.starts_with(heading) && contents.ends_with(crypto::sha256_hex(body)),
          "it is damaged; restore it, or have its owner save it again");
  Saved saved;
  Reader reader(body.substr(heading.size()));
  reader.get(saved);
  if (is_round) reader.get(saved.round.emplace());
  reader.finish();
  for (const SavedTensor& tensor : saved.tensors) {
    const auto fits = [&](const ring::RingTensor& part) {
      return to_dims(part.shape()) == tensor.port.dims;
    };
    require(!tensor.parts.empty() && std::ranges::all_of(tensor.parts, fits),
            "a tensor has the wrong shape");
  }
  return saved;
}

std::vector<Port> Saved::inputs() const {
  std::vector<Port> ports;
  if (!plan) return ports;
  std::set<std::string> state;
  for (const SavedTensor& tensor : tensors) state.insert(tensor.port.name);
  for (const Plan::Input& input : plan->inputs()) {
    if (!state.contains(input.name)) ports.push_back({input.name, input.dtype, input.dims});
  }
  return ports;
}

std::vector<Port> Saved::outputs() const {
  std::vector<Port> ports;
  if (!plan) return ports;
  for (const Plan::Output& output : plan->outputs())
    ports.push_back({output.name, output.dtype, output.dims});
  return ports;
}

Store::Store(fs::path folder, const session::Log& notice) : folder_(std::move(folder)) {
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    const fs::path extension = file.path().extension();
    if (extension != shares_kind.extension && extension != round_kind.extension) continue;
    try {
      Saved saved =
          parse_saved(read_file(file.path(), "shares"), extension == round_kind.extension);
      entries_[std::make_shared<const Saved>(std::move(saved))] = file.path();
    } catch (const Error& error) {
      notice(fmt::format("cannot use {}: {}", file.path().string(), error.what()));
    }
  }
}

std::vector<Store::Entry> Store::find(const Filter& filter) const {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> found;
  for (const auto& [entry, path] : entries_) {
    if (filter(*entry)) found.push_back(entry);
  }
  std::ranges::sort(found, {}, [](const Entry& entry) {
    return std::tie(entry->name, entry->generation.epoch, entry->generation.id);
  });
  return found;
}

std::shared_ptr<void> Store::lock(const std::string& shelf, const std::string& name,
                                  const Principal& client) {
  const std::lock_guard lock(mutex_);
  for (const auto& [entry, path] : entries_) {
    require(entry->shelf != shelf || entry->name != name || entry->owner.key == client.key,
            "{} belongs to {}, who alone may change it; ask them, or save under another name", name,
            entry->owner.name);
  }
  return take_lock({shelf, name});
}

std::shared_ptr<void> Store::wait_for_lock(const std::string& shelf, const std::string& name,
                                           std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  unlocked_.wait_for(lock, patience, [&] { return !locked_.contains({shelf, name}); });
  return take_lock({shelf, name});
}

std::shared_ptr<void> Store::take_lock(const Name& name) {
  require(locked_.insert(name).second, "another session is changing {}; try again", name.second);
  return {this, [this, name](void* /*store*/) {
            const std::lock_guard unlock(mutex_);
            locked_.erase(name);
            unlocked_.notify_all();
          }};
}

void Store::add(Saved saved) {
  fs::path path;
  if (!folder_.empty()) {
    const Kind& kind = saved.round ? round_kind : shares_kind;
    path = folder_ / fmt::format("{}.{}.{}{}", saved.name, saved.generation.epoch,
                                 saved.generation.id, kind.extension);
    std::string contents = std::string(kind.heading) + encode(saved);
    if (saved.round) contents += encode(*saved.round);
    contents += crypto::sha256_hex(contents);
    write_file(path, contents, Secrecy::owner_only, IfPresent::refuse);
  }
  const std::lock_guard lock(mutex_);
  entries_[std::make_shared<const Saved>(std::move(saved))] = path;
}

void Store::remove(const Filter& filter) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) {
    if (!filter(*entry.first)) return false;
    std::error_code error;
    if (!entry.second.empty()) fs::remove(entry.second, error);
    if (error) fail(Failure::other, "cannot remove {}: {}", entry.second.string(), error.message());
    return true;
  });
}

}  // namespace tercet::worker
