#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/link.h"

namespace tercet::net {

/// The links that a connecting role has so far, and whether all roles agree on who is there.
///
/// Each role sends every peer its view: for each role, the nonce of the process that it is linked
/// to, or 0. It sends it again whenever it changes. A role is ready when its own view is full and
/// every peer's latest view is the same, so no two roles start with different processes in one
/// role.
class RollCall {
 public:
  RollCall(RoleId self, std::vector<std::string> names, std::uint64_t nonce);

  void add(RoleId role, std::unique_ptr<Link> link, std::uint64_t nonce);

  /// Serves the links, and drops and returns those that were lost, so that their roles can be
  /// started again. Throws a failure that a peer reports, and refuses two processes in one role.
  std::vector<RoleId> update();
  /// What to wait for before the next `update`, and for how long at most.
  std::vector<pollfd> interests();
  Clock::time_point next_tick() const { return next_tick_; }

  bool has(RoleId role) const { return seats_[role.index].holder.link != nullptr; }
  bool is_ready() const;
  /// Says what holds things up when every role has a link.
  std::string explain_delay() const;

  /// By role, with null where there is no link.
  std::vector<std::unique_ptr<Link>> take_links();
  /// The links of second processes.
  std::vector<std::unique_ptr<Link>> take_rivals();

 private:
  using View = std::vector<std::uint64_t>;

  struct Contact {
    std::unique_ptr<Link> link;
    std::uint64_t nonce = 0;
    View sent = {};
  };

  /// A second process in a role may be a restart, with the first one's end not yet seen. It waits
  /// until the first is either lost or heard from.
  struct Seat {
    Contact holder;
    Contact rival;
    Clock::time_point rival_since;
  };

  bool serve(Contact& contact, bool ticks);
  View own_view() const;
  View view_of(const Seat& seat) const;
  void send_view();
  void require_one_process_each();

  std::vector<std::string> names_;
  std::vector<Seat> seats_;
  Clock::time_point next_tick_ = Clock::now();
  std::optional<Clock::time_point> disputed_since_;
};

}  // namespace tercet::net
