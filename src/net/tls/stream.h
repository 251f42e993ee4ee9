#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "crypto/identity.h"
#include "crypto/key.h"
#include "net/tls/socket_buffer.h"

struct ssl_ctx_st;
struct ssl_st;
struct x509_store_ctx_st;

namespace tercet::net {

/// The most plaintext that one TLS record holds.
constexpr std::size_t record_size = 16384;

/// One role's TLS settings: version 1.3 only, a certificate from both ends, no resumption.
class TlsContext {
 public:
  TlsContext(const crypto::Identity& identity, std::string_view name);

 private:
  friend class TlsStream;
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

enum class Side { dialler, acceptor };

/// What the other end's certificate says. It is proved only once the handshake is complete.
struct Claim {
  std::string name;
  std::optional<crypto::PublicKey> key;
};

/// Why a stream can no longer be read.
struct TlsEnd {
  enum class Cause { closed, their_key_rejected, our_key_rejected, other };
  Cause cause;
  /// A clause: "the connection was closed".
  std::string text;
};

/// TLS on one socket. No call waits.
class TlsStream {
 public:
  /// The other end must prove that it holds one of `pins`.
  TlsStream(const TlsContext& context, Descriptor socket, Side side,
            std::vector<crypto::PublicKey> pins);
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;

  /// Goes as far as it can, and returns true once the handshake is complete.
  bool handshake();
  const std::optional<Claim>& claim() const { return claim_; }
  /// From the TLS exporter: the same at both ends, and new for each connection.
  crypto::Key export_secret() const;

  /// Decrypts into the start of `bytes`. Returns 0 if nothing has arrived or the stream has ended.
  std::size_t read(std::span<std::byte> bytes);
  /// Encrypts all of `bytes` into the socket's buffer.
  void write(std::span<const std::byte> bytes);
  /// Ends this direction after what was written. Reading goes on.
  void finish();

  SocketBuffer& socket() { return socket_; }
  const SocketBuffer& socket() const { return socket_; }
  const std::optional<TlsEnd>& end() const { return end_; }
  bool has_ended(TlsEnd::Cause cause) const { return end_ && end_->cause == cause; }

 private:
  friend class TlsContext;
  static int check_pin(x509_store_ctx_st* store, void* unused);
  bool is_pinned() const;
  void end_unless_waiting();
  TlsEnd explain_end() const;

  SocketBuffer socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::vector<crypto::PublicKey> pins_;
  std::optional<Claim> claim_;
  std::optional<TlsEnd> end_;
  std::uint64_t written_under_key_ = 0;
  bool finished_ = false;
};

}  // namespace tercet::net
