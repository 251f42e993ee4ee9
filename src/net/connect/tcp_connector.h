#pragma once

#include <poll.h>

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/role.h"
#include "net/connect/address.h"
#include "net/connect/listener.h"

namespace tercet::net {

/// A TCP connection that was made or taken, or a dial that failed.
struct TcpConnection {
  /// The role that was dialled. Nothing if the other end dialled.
  std::optional<RoleId> dialled;
  Address remote;
  Descriptor socket;
  /// Why there is no socket: "connection refused".
  std::string problem = {};
};

/// Makes and takes TCP connections for one thread.
class TcpConnector {
 public:
  explicit TcpConnector(std::optional<Listener> listener);
  ~TcpConnector();

  /// After `delay`, looks `address` up and tries each result in turn. Ends in one `TcpConnection`.
  void dial(RoleId role, const Address& address, std::chrono::milliseconds delay);

  /// Waits for connections, for one of `sockets` to be ready, or until `deadline`.
  std::vector<TcpConnection> wait(std::span<const pollfd> sockets,
                                  std::chrono::steady_clock::time_point deadline);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Dials once, and waits for the result until `deadline`.
TcpConnection dial_tcp(const Address& address, std::chrono::steady_clock::time_point deadline);

}  // namespace tercet::net
