#include "net/tls/stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "base/require.h"
#include "base/text.h"

namespace tercet::net {
namespace {

/// AES-GCM is safe for about 2^24 records under one key (RFC 8446, 5.5), and OpenSSL does not
/// change keys by itself. Records of a bare header still stay below that.
constexpr std::uint64_t bytes_per_key = std::uint64_t{64} << 20;

SocketBuffer& socket_of(BIO* bio) { return *static_cast<SocketBuffer*>(BIO_get_data(bio)); }

int read_from_socket(BIO* bio, char* bytes, std::size_t size, std::size_t* done) {
  *done = socket_of(bio).read(std::as_writable_bytes(std::span(bytes, size)));
  BIO_clear_retry_flags(bio);
  if (*done == 0 && socket_of(bio).would_block()) BIO_set_retry_read(bio);
  return *done > 0 ? 1 : 0;
}

int write_to_socket(BIO* bio, const char* bytes, std::size_t size, std::size_t* done) {
  socket_of(bio).append(std::as_bytes(std::span(bytes, size)));
  *done = size;
  return 1;
}

long control_socket(BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
  return command == BIO_CTRL_FLUSH ? 1 : 0;
}

/// OpenSSL's own read-ahead moves all its unread bytes once for each record, and its socket BIO
/// makes a system call for each.
const BIO_METHOD* socket_buffer_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "socket buffer");
    ensure(made != nullptr && BIO_meth_set_read_ex(made, read_from_socket) == 1 &&
               BIO_meth_set_write_ex(made, write_to_socket) == 1 &&
               BIO_meth_set_ctrl(made, control_socket) == 1,
           "OpenSSL cannot define a BIO");
    return made;
  }();
  return method;
}

}  // namespace

TlsContext::TlsContext(const crypto::Identity& identity, std::string_view name)
    : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  ensure(
      context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
          SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) == 1 &&
          SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384") == 1 &&
          SSL_CTX_set_num_tickets(context, 0) == 1 &&
          SSL_CTX_use_certificate(context, identity.certificate(name).get()) == 1 &&
          SSL_CTX_use_PrivateKey(context, identity.native_handle()) == 1,
      "OpenSSL cannot set up TLS 1.3");
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_cert_verify_callback(context, TlsStream::check_pin, nullptr);
}

TlsStream::TlsStream(const TlsContext& context, Descriptor socket, Side side,
                     std::vector<crypto::PublicKey> pins)
    : socket_(std::move(socket)),
      ssl_(SSL_new(context.context_.get()), SSL_free),
      pins_(std::move(pins)) {
  BIO* bio = ssl_ ? BIO_new(socket_buffer_method()) : nullptr;
  ensure(bio != nullptr, "OpenSSL cannot start a connection");
  BIO_set_data(bio, &socket_);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
  SSL_set_app_data(ssl_.get(), this);
  (side == Side::dialler ? SSL_set_connect_state : SSL_set_accept_state)(ssl_.get());
}

/// Stands in for all of OpenSSL's checks of the chain. OpenSSL still checks the signature by which
/// the other end proves that it holds the key.
int TlsStream::check_pin(X509_STORE_CTX* store, void* /*unused*/) {
  auto* ssl =
      static_cast<SSL*>(X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx()));
  TlsStream& stream = *static_cast<TlsStream*>(SSL_get_app_data(ssl));
  const X509& certificate = *X509_STORE_CTX_get0_cert(store);
  stream.claim_ = {crypto::name_in(certificate), crypto::PublicKey::in(certificate)};
  if (stream.is_pinned()) return 1;
  X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED);
  return 0;
}

bool TlsStream::is_pinned() const {
  return claim_ && claim_->key && std::ranges::find(pins_, *claim_->key) != pins_.end();
}

bool TlsStream::handshake() {
  if (end_) return false;
  ERR_clear_error();
  const bool complete = SSL_do_handshake(ssl_.get()) == 1;
  if (!complete) end_unless_waiting();
  ensure(!complete || is_pinned(), "a TLS handshake passed without a pinned key");
  return complete;
}

crypto::Key TlsStream::export_secret() const {
  constexpr std::string_view label = "EXPORTER-tercet-common-key";
  std::array<std::byte, crypto::Key::size> bytes{};
  ensure(SSL_export_keying_material(ssl_.get(), reinterpret_cast<unsigned char*>(bytes.data()),
                                    bytes.size(), label.data(), label.size(), nullptr, 0, 0) == 1,
         "OpenSSL cannot export a key");
  return crypto::Key(bytes);
}

std::size_t TlsStream::read(std::span<std::byte> bytes) {
  std::size_t size = 0;
  if (end_ || SSL_read_ex(ssl_.get(), bytes.data(), bytes.size(), &size) == 1) return size;
  end_unless_waiting();
  return 0;
}

void TlsStream::write(std::span<const std::byte> bytes) {
  if (end_ || finished_ || bytes.empty()) return;
  if (written_under_key_ >= bytes_per_key) {
    ensure(SSL_key_update(ssl_.get(), SSL_KEY_UPDATE_NOT_REQUESTED) == 1,
           "OpenSSL cannot change its key");
    written_under_key_ = 0;
  }
  std::size_t size = 0;
  if (SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size) != 1) {
    end_ = explain_end();
    ERR_clear_error();
  }
  written_under_key_ += size;
}

void TlsStream::finish() {
  if (!end_ && !finished_) SSL_shutdown(ssl_.get());
  ERR_clear_error();
  finished_ = true;
  socket_.finish();
}

void TlsStream::end_unless_waiting() {
  if (SSL_want_read(ssl_.get()) && socket_.would_block()) return;
  end_ = explain_end();
  ERR_clear_error();
  socket_.flush();  // an alert may be waiting to go out
}

TlsEnd TlsStream::explain_end() const {
  using Cause = TlsEnd::Cause;
  if (claim_ && !is_pinned()) return {Cause::their_key_rejected, "its key is not pinned"};
  if (socket_.input_end().value_or(0) != 0) {
    return {Cause::closed,
            fmt::format("the connection broke ({})",
                        as_clause(std::generic_category().message(*socket_.input_end())))};
  }
  const unsigned long code = ERR_peek_last_error();
  if (socket_.input_end() || code == 0) return {Cause::closed, "the connection was closed"};

  const int reason = ERR_GET_REASON(code);
  if (reason == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE) {
    return {Cause::our_key_rejected, "it rejected this role's key"};
  }
  if (reason == SSL_R_DECRYPTION_FAILED_OR_BAD_RECORD_MAC ||
      reason == SSL_R_SSLV3_ALERT_BAD_RECORD_MAC) {
    return {Cause::other, "data was altered on its way"};
  }
  const char* text = ERR_reason_error_string(code);
  return {Cause::other, fmt::format("TLS failed ({})", text != nullptr ? text : "unknown cause")};
}

}  // namespace tercet::net
