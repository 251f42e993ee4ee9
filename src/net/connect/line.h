#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/connect/connect.h"
#include "net/connect/tcp_connector.h"
#include "net/tls/link.h"
#include "net/tls/stream.h"

namespace tercet::net {

/// A TLS connection to or from a worker, on which the two ends swap short texts until they know
/// which session it is for. Then it becomes a link.
class Line {
 public:
  /// The other end must prove that it holds one of `pins`.
  Line(const TlsContext& context, TcpConnection call, std::vector<crypto::PublicKey> pins);

  /// Returns when `worker` has proved its key. There is one attempt.
  static Line dial(const TlsContext& context, const Member& worker, Clock::time_point deadline);

  /// Needs the handshake to be complete. Never waits.
  void say(std::string_view text);
  /// Goes as far as it can, and gives the next text once it is whole. Throws if the line has ended.
  std::optional<std::string> try_to_hear();
  /// Waits for the next text from `peer`.
  std::string hear(const std::string& peer, Clock::time_point deadline);

  pollfd interest() const { return stream().socket().interest(); }
  const TlsStream& stream() const { return *stream_; }
  const Address& remote() const { return remote_; }
  /// Needs the handshake to be complete.
  const crypto::PublicKey& key() const { return stream_->claim().value().key.value(); }

  std::unique_ptr<Link> into_link(std::string peer, std::chrono::milliseconds silence_timeout,
                                  std::chrono::milliseconds peer_silence_timeout);

 private:
  bool shake_hands();
  bool read_up_to(std::size_t size);
  void wait(Clock::time_point deadline) const;

  Address remote_;
  std::unique_ptr<TlsStream> stream_;
  bool is_secure_ = false;
  std::string received_;
};

}  // namespace tercet::net
