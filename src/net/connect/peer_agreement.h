#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/tls/link.h"

namespace tercet::net {

/// The links that a connecting role has so far, and whether all roles agree on who is there.
///
/// Each role sends every peer its view: for each role, the nonce of the process that it is linked
/// to, or 0. It sends it again whenever it changes. A role is ready when its own view is full and
/// every peer's latest view is the same, so no two roles start with different processes in one
/// role.
class PeerAgreement {
 public:
  PeerAgreement(RoleId self, std::vector<std::string> names, std::uint64_t nonce);

  void add(RoleId role, std::unique_ptr<Link> link, std::uint64_t nonce);

  /// Serves the links, and drops and returns those that were lost, so that their roles can be
  /// started again. Throws a failure that a peer reports, and refuses two processes in one role.
  std::vector<RoleId> update();
  /// What to wait for before the next `update`, and for how long at most.
  std::vector<pollfd> interests();
  Clock::time_point next_tick() const { return next_tick_; }

  bool has(RoleId role) const { return roles_[role.index].current.link != nullptr; }
  bool is_ready() const;
  /// Says what holds things up when every role has a link.
  std::string explain_delay() const;

  /// By role, with null where there is no link.
  std::vector<std::unique_ptr<Link>> take_links();
  /// The links of second processes.
  std::vector<std::unique_ptr<Link>> take_duplicates();

 private:
  using View = std::vector<std::uint64_t>;

  struct Process {
    std::unique_ptr<Link> link;
    std::uint64_t nonce = 0;
    View sent = {};
  };

  /// A second process in a role may be a restart, with the first one's end not yet seen. It waits
  /// until the first is either lost or heard from.
  struct RoleLinks {
    Process current;
    Process duplicate;
    Clock::time_point duplicate_since;
  };

  bool serve(Process& process, bool ticks);
  View own_view() const;
  View view_of(const RoleLinks& links) const;
  void send_view();
  void require_one_process_each();

  std::vector<std::string> names_;
  std::vector<RoleLinks> roles_;
  Clock::time_point next_tick_ = Clock::now();
  std::optional<Clock::time_point> conflict_since_;
};

}  // namespace tercet::net
