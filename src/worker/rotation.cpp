#include "worker/rotation.h"

#include <utility>

#include "base/require.h"

namespace tercet::worker {
namespace {

using Keys = std::vector<std::string>;

constexpr std::size_t most_combinations = 4096;

/// Each list of keys that the committee may have had. A saved file has only their digest.
std::vector<Keys> combinations(const Committee& committee,
                               const std::map<std::string, std::string>& new_keys) {
  std::vector<Keys> all(1);
  for (RoleId role; role.index < committee.size(); ++role.index) {
    Keys choices{committee.role(role).key};
    for (const auto& [old_key, new_key] : new_keys) {
      if (new_key == choices[0]) choices.push_back(old_key);
    }
    require(all.size() * choices.size() <= most_combinations,
            "there are too many [[rotation]] sections; delete those that the worker has applied");
    for (const Keys& start : std::exchange(all, {})) {
      for (const std::string& key : choices) all.emplace_back(start).push_back(key);
    }
  }
  return all;
}

}  // namespace

KeyRotation::KeyRotation(std::map<std::string, std::string> new_keys,
                         const std::vector<Committee>& committees)
    : new_keys_(std::move(new_keys)) {
  if (new_keys_.empty()) return;
  for (const Committee& committee : committees) {
    for (Keys& keys : combinations(committee, new_keys_))
      share_digests_[Committee(committee.roster(), std::move(keys)).share_digest()] =
          committee.share_digest();
  }
}

std::optional<committee::Saved> KeyRotation::apply(const committee::Saved& saved) const {
  const auto share_digest = share_digests_.find(saved.share_digest);
  if (share_digest == share_digests_.end()) return std::nullopt;
  bool has_changed = share_digest->second != saved.share_digest;
  const auto renew = [&](std::string& key) {
    if (!new_keys_.contains(key)) return;
    key = new_keys_.at(key);
    has_changed = true;
  };
  const auto renew_all = [&](std::set<std::string>& keys) {
    for (std::string key : std::exchange(keys, {})) {
      renew(key);
      keys.insert(std::move(key));
    }
  };

  committee::Saved renewed = saved;
  renewed.share_digest = share_digest->second;
  renew(renewed.owner.key);
  renew_all(renewed.readers);
  for (committee::SavedTensor* tensor : renewed.all_tensors()) {
    for (Source source : std::exchange(tensor->label, {})) {
      renew(source.owner.key);
      renew_all(source.readers);
      tensor->label.insert(std::move(source));
    }
  }
  if (renewed.round) {
    for (Principal& client : renewed.round->reported) renew(client.key);
  }
  return has_changed ? std::optional(std::move(renewed)) : std::nullopt;
}

}  // namespace tercet::worker
