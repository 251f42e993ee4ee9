#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "net/connect/pending_link.h"

namespace tercet::net {

/// Takes connections through their TLS handshake and first message, all in one thread. Only so many
/// may be pending, and for ten seconds, so those without a pinned key cannot stall the others.
class TlsAcceptor {
 public:
  /// `wait` calls these.
  struct Handlers {
    /// The keys that the other end of a new connection may have.
    std::function<std::vector<crypto::PublicKey>(const std::optional<RoleId>& dialled)> pins;
    /// Gets an authenticated connection at each turn, until it returns true because it has taken
    /// the connection or is done with it. An `Error` that it throws drops the connection.
    std::function<bool(PendingLink&)> advance;
    std::function<void(const PendingLink&, const std::string& problem)> on_dropped;
    std::function<void(RoleId, const std::string& problem)> on_dial_failed = {};
  };

  /// `context` must outlive it.
  TlsAcceptor(const TlsContext& context, std::optional<Listener> listener, std::size_t most_pending,
              Handlers handlers);

  /// Adds an outgoing connection, after `delay`. It is never dropped to make room for others.
  void dial(RoleId role, const Address& address, std::chrono::milliseconds delay) {
    tcp_.dial(role, address, delay);
  }
  /// Waits for something to happen here or on `sockets`, or until `deadline`.
  void wait(Clock::time_point deadline, std::vector<pollfd> sockets = {});

  /// Oldest first.
  const std::list<PendingLink>& pending() const { return pending_; }

 private:
  bool advance(PendingLink& link);
  void evict();

  const TlsContext& context_;
  TcpConnector tcp_;
  std::size_t most_pending_;
  Handlers handlers_;
  std::list<PendingLink> pending_;
};

}  // namespace tercet::net
