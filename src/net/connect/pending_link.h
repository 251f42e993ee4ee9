#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/connect/connect.h"
#include "net/connect/tcp_connector.h"
#include "net/tls/link.h"
#include "net/tls/stream.h"

namespace tercet::net {

/// A TLS connection that is not yet a link. After the handshake its ends settle what it is for: the
/// roles of a job swap hellos, and workers and their clients swap texts.
class PendingLink {
 public:
  /// The other end must prove that it holds one of `pins`.
  PendingLink(const TlsContext& context, TcpConnection connection,
              std::vector<crypto::PublicKey> pins);

  /// Waits until `worker` has proved its key. There is one attempt.
  static PendingLink dial(const TlsContext& context, const Member& worker,
                          Clock::time_point deadline);

  /// Goes as far as it can, and returns true once the other end has proved its key.
  bool handshake();
  bool is_authenticated() const { return is_authenticated_; }

  pollfd interest() const { return stream().socket().interest(); }
  const TlsStream& stream() const { return *stream_; }
  const Address& remote() const { return remote_; }
  /// The role that was dialled. Nothing if the other end dialled.
  const std::optional<RoleId>& dialled() const { return dialled_; }
  Clock::time_point started_at() const { return started_at_; }

  // The rest needs the handshake to be complete. Only `receive_text` waits.

  const crypto::PublicKey& key() const { return stream_->claim().value().key.value(); }

  void send(std::span<const std::byte> bytes);
  bool has_sent() const { return has_sent_; }
  /// The next `size` bytes, which stay in place. Empty until they have all arrived.
  std::span<const std::byte> peek(std::size_t size);

  void send_text(std::string_view text);
  /// The next text, once it is whole. Throws if the connection has ended.
  std::optional<std::string> try_receive_text();
  std::string receive_text(const std::string& peer, Clock::time_point deadline);

  std::unique_ptr<Link> into_link(std::string peer, std::chrono::milliseconds silence_timeout,
                                  std::chrono::milliseconds peer_silence_timeout);

 private:
  void wait(Clock::time_point deadline) const;

  std::optional<RoleId> dialled_;
  Address remote_;
  Clock::time_point started_at_ = Clock::now();
  std::unique_ptr<TlsStream> stream_;
  bool is_authenticated_ = false;
  bool has_sent_ = false;
  std::vector<std::byte> received_;
};

}  // namespace tercet::net
