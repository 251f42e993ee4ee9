#include "net/connect/pending_link.h"

#include <algorithm>
#include <array>

#include "base/progress.h"
#include "base/require.h"
#include "net/frame.h"

namespace tercet::net {
namespace {

/// A text follows these 8 bytes and its size in 4.
constexpr std::string_view text_magic{"tercet\0w", 8};
constexpr std::size_t text_header_size = text_magic.size() + 4;
constexpr std::size_t longest_text = 65536;

}  // namespace

PendingLink::PendingLink(const TlsContext& context, TcpConnection connection,
                         std::vector<crypto::PublicKey> pins)
    : dialled_(connection.dialled),
      remote_(std::move(connection.remote)),
      stream_(std::make_unique<TlsStream>(context, std::move(connection.socket),
                                          dialled_ ? Side::dialler : Side::acceptor,
                                          std::move(pins))) {}

PendingLink PendingLink::dial(const TlsContext& context, const Member& worker,
                              Clock::time_point deadline) {
  const Address& address = worker.address.value();
  const auto unreachable = [&](const std::string& cause) {
    return Error(Failure::peer,
                 fmt::format("{} could not be reached at {} ({}); check that its worker runs",
                             worker.name, address.to_string(), cause));
  };
  TcpConnection connection = dial_tcp(address, deadline);
  if (connection.socket.number() < 0) throw unreachable(connection.problem);

  PendingLink link(context, std::move(connection), {worker.key});
  while (!link.handshake()) {
    const std::optional<TlsEnd>& end = link.stream().end();
    require(!link.stream().has_ended(TlsEnd::Cause::their_key_rejected),
            "wrong key at {0}, the address of {1}: the session file pins {2}; check the address "
            "and the key of {1}",
            address.to_string(), worker.name, worker.key.to_string());
    if (end) throw unreachable(end->text);
    if (Clock::now() >= deadline) throw unreachable("it did not finish the handshake");
    link.wait(deadline);
  }
  return link;
}

bool PendingLink::handshake() {
  is_authenticated_ = is_authenticated_ || stream_->handshake();
  stream_->socket().flush();
  return is_authenticated_;
}

void PendingLink::send(std::span<const std::byte> bytes) {
  has_sent_ = true;
  stream_->write(bytes);
  stream_->socket().flush();
}

std::span<const std::byte> PendingLink::peek(std::size_t size) {
  while (received_.size() < size) {
    const std::size_t filled = received_.size();
    received_.resize(std::min(size, filled + record_size));
    received_.resize(filled + stream_->read(std::span(received_).subspan(filled)));
    if (received_.size() == filled) return {};
  }
  return std::span(received_).first(size);
}

void PendingLink::send_text(std::string_view text) {
  std::array<std::byte, text_header_size> header{};
  std::ranges::copy(std::as_bytes(std::span(text_magic)), header.begin());
  put_number(std::span(header).subspan(text_magic.size()), text.size());
  stream_->write(header);
  send(std::as_bytes(std::span(text)));
}

std::optional<std::string> PendingLink::try_receive_text() {
  stream_->socket().flush();
  if (const std::span<const std::byte> header = peek(text_header_size); !header.empty()) {
    const std::size_t size = get_number(header.subspan(text_magic.size()));
    const std::span<const std::byte> magic = std::as_bytes(std::span(text_magic));
    if (!std::ranges::equal(header.first(magic.size()), magic) || size > longest_text)
      fail(Failure::peer, "it is neither a worker nor a client");
    if (!peek(text_header_size + size).empty()) {
      const std::vector<std::byte> whole = std::exchange(received_, {});
      return std::string(reinterpret_cast<const char*>(whole.data()) + text_header_size, size);
    }
  }
  if (stream_->end()) throw Error(Failure::peer, stream_->end()->text);
  return std::nullopt;
}

std::string PendingLink::receive_text(const std::string& peer, Clock::time_point deadline) try {
  for (;; wait(deadline)) {
    if (std::optional<std::string> text = try_receive_text()) return std::move(*text);
    if (Clock::now() >= deadline) fail(Failure::peer, "it did not answer in time");
  }
} catch (const Error& error) {
  fail(Failure::peer, "lost {}: {}; check its process and the network", peer, error.what());
}

std::unique_ptr<Link> PendingLink::into_link(std::string peer,
                                             std::chrono::milliseconds silence_timeout,
                                             std::chrono::milliseconds peer_silence_timeout) {
  return std::make_unique<Link>(std::move(peer), std::move(stream_), silence_timeout,
                                peer_silence_timeout);
}

void PendingLink::wait(Clock::time_point deadline) const {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  pollfd socket = interest();
  poll(&socket, 1,
       static_cast<int>(std::clamp<std::int64_t>(left, 0, longest_keep_alive_interval.count())));
  report_progress();
}

}  // namespace tercet::net
