#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "net/connect/connect.h"
#include "net/connect/hello.h"
#include "net/connect/tls_acceptor.h"

namespace tercet::net {

/// Dials and accepts the other roles of a job, and swaps hellos with them.
///
/// An incoming connection on which the keys do not match could be anyone's, so it never stops this
/// role. It only makes this role probe the addresses in its own session file, and what it finds
/// there can. A probe sends no hello, so neither end can take it for a link.
class PeerConnector {
 public:
  /// What came of a connection with one role: a link, or a reason for everyone to stop.
  struct Outcome {
    RoleId role;
    std::unique_ptr<Link> link = {};
    std::uint64_t nonce = 0;
    std::optional<Error> refusal = {};
    /// The role saw only an unknown key fail its handshake, and has yet to probe this one.
    bool is_unaware = false;
  };

  PeerConnector(const crypto::Identity& identity, ConnectOptions& options);

  std::uint64_t nonce() const { return hello_.nonce; }

  /// Keeps dialling `role` until it is linked, if this is the role that dials.
  void expect(RoleId role);
  /// Waits for something to happen here or on `sockets`, or until `deadline`.
  std::vector<Outcome> wait(std::vector<pollfd> sockets, Clock::time_point deadline);

  /// Passes `text` on, unless it is a repeat or there have been too many.
  void notice(const std::string& text);
  /// Says that `role` has not come, and what was seen of it.
  std::string explain_absence(RoleId role) const;

 private:
  struct PeerState {
    bool is_dialling = false;
    bool wants_probe = false;
    std::string problem;    // with the latest connection
    std::string wrong_key;  // of the latest connection that claimed the role
  };

  const Member& member(RoleId role) const { return options_.members[role.index]; }
  const Member& self() const { return member(options_.self); }
  /// A connection that this role opens to any other is a probe.
  bool dials(RoleId role) const;
  std::vector<crypto::PublicKey> pins(const std::optional<RoleId>& dialled) const;
  bool swap_hellos(PendingLink& link);
  void probe(RoleId role, std::chrono::milliseconds delay = {});
  void end_dial(RoleId role, const std::string& problem);
  void on_dropped(const PendingLink& link, const std::string& problem);
  std::optional<Error> refusal_for(const PendingLink& outgoing) const;
  void report_dropped(const PendingLink& incoming, const std::string& problem);

  const ConnectOptions& options_;
  const TlsContext tls_;
  const Hello hello_;
  const Clock::time_point started_at_ = Clock::now();
  TlsAcceptor acceptor_;
  std::vector<PeerState> peers_;
  std::vector<Outcome> outcomes_;  // of the current `wait`
  std::string rejected_by_;        // the latest host that did not accept this role's key
  std::set<std::string> notices_;
};

}  // namespace tercet::net
