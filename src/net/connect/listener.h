#pragma once

#include "base/descriptor.h"
#include "net/connect/address.h"

namespace tercet::net {

/// A listening TCP socket. Connections wait in it until `connect` takes them.
class Listener {
 public:
  /// Refuses a port that is taken or not allowed. A name that cannot be looked up, or an address
  /// that this machine does not have, is a `Failure::peer`: the network may not be up yet.
  static Listener bind(const Address& address);
  /// Takes over a socket that already listens, such as one inherited from a parent process.
  static Listener adopt(int descriptor);

  /// In numbers, and with the port that the system chose.
  Address address() const;
  /// It is closed on exec.
  int descriptor() const { return socket_.number(); }
  /// Gives the descriptor up, for the caller to close.
  int release() { return socket_.release(); }

 private:
  explicit Listener(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace tercet::net
