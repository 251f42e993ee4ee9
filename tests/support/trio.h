#pragma once

#include <array>
#include <future>
#include <string>
#include <vector>

#include "base/files.h"
#include "committee/session_draft.h"
#include "support/scratch_folder.h"
#include "tercet/party.h"

namespace tercet::testing {

constexpr int alice = 0;
constexpr int bob = 1;
/// Under `replicated` it is the third holder.
constexpr int provider = 2;

using Outcomes = std::array<std::shared_future<NamedArrays>, 3>;

/// Three roles on loopback, each with its own key and its own copy of the session file.
class Trio {
 public:
  Trio() {
    std::vector<net::Listener> reserved;
    for (const std::string& name : names_) {
      const crypto::Identity identity = crypto::Identity::generate();
      identity.save(folder_ / (name + ".key"));
      reserved.push_back(net::Listener::bind({"127.0.0.1", 0}));
      drafts_.push_back({.key = identity.public_key(), .address = reserved.back().address()});
    }
    for (const int role : {alice, bob, provider}) give_settings(role, {});
  }

  void give_settings(int role, const Settings& settings,
                     const committee::Timeouts& timeouts = {timeout, timeout}) {
    write_file(
        options(role).session,
        committee::session_text({committee::without_reruns(settings), names_}, drafts_, timeouts));
  }

  PartyOptions options(int role) const {
    return {.session = folder_ / (names_[role] + ".toml"),
            .role = names_[role],
            .key = folder_ / (names_[role] + ".key")};
  }

  std::array<Party, 3> parties() const {
    return {Party(options(alice)), Party(options(bob)), Party(options(provider))};
  }

  /// Calls `play` for each role in a thread of its own, and waits for all of them.
  template <class Play>
  static Outcomes together(const Play& play) {
    Outcomes outcomes;
    for (const int role : {alice, bob, provider}) {
      outcomes[role] = std::async(std::launch::async, play, role);
    }
    for (const auto& outcome : outcomes) outcome.wait();
    return outcomes;
  }

  std::filesystem::path path(const std::string& name) const { return folder_ / name; }

 private:
  static constexpr std::chrono::seconds timeout{20};

  ScratchFolder folder_;
  std::vector<std::string> names_ = {"alice", "bob", "provider"};
  std::vector<committee::RoleDraft> drafts_;
};

}  // namespace tercet::testing
