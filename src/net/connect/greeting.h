#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "net/connect/connect.h"
#include "net/connect/hello.h"
#include "net/connect/tcp_connector.h"
#include "net/tls/link.h"
#include "net/tls/stream.h"

namespace tercet::net {

/// What this role presents on every connection.
struct Introduction {
  RoleId self;
  const std::vector<Member>& members;
  TlsContext tls;
  Hello hello;
};

/// A connection on its way to being a link: first the TLS handshake, then a hello each way.
class Greeting {
 public:
  /// A probe only finds out whether the two ends accept each other's keys. It sends no hello, so
  /// neither end can take it for a link.
  Greeting(const Introduction& introduction, TcpConnection call, bool is_probe);

  /// Goes as far as it can, and returns true once the peer's hello has arrived, or for a probe has
  /// begun to. Refuses a hello that does not agree with ours.
  bool advance();
  /// Needs `advance` to have returned true.
  std::uint64_t peer_nonce() const { return theirs_.nonce; }
  std::unique_ptr<Link> into_link();

  pollfd interest() const { return stream().socket().interest(); }
  const TlsStream& stream() const { return *stream_; }
  const std::optional<RoleId>& dialled() const { return dialled_; }
  bool is_probe() const { return is_probe_; }
  const Address& remote() const { return remote_; }
  Clock::time_point started_at() const { return started_at_; }
  /// The role whose key the other end has proved to hold.
  const std::optional<RoleId>& peer() const { return peer_; }

 private:
  bool read_up_to(std::size_t size);

  const Introduction& introduction_;
  std::optional<RoleId> dialled_;
  bool is_probe_;
  Address remote_;
  Clock::time_point started_at_ = Clock::now();
  std::unique_ptr<TlsStream> stream_;
  std::optional<RoleId> peer_;
  std::vector<std::byte> received_;
  Hello theirs_;
};

}  // namespace tercet::net
