#include "net/connect/line.h"

#include <algorithm>
#include <array>

#include "base/progress.h"
#include "base/require.h"
#include "net/frame.h"

namespace tercet::net {
namespace {

/// A text follows these 8 bytes and its size in 4.
constexpr std::string_view worker_magic{"tercet\0w", 8};
constexpr std::size_t head_size = worker_magic.size() + 4;
constexpr std::size_t longest_text = 65536;

}  // namespace

Line::Line(const TlsContext& context, TcpConnection call, std::vector<crypto::PublicKey> pins)
    : remote_(std::move(call.remote)),
      stream_(std::make_unique<TlsStream>(context, std::move(call.socket),
                                          call.dialled ? Side::dialler : Side::acceptor,
                                          std::move(pins))) {}

Line Line::dial(const TlsContext& context, const Member& worker, Clock::time_point deadline) {
  const Address& address = worker.address.value();
  const auto unreachable = [&](const std::string& cause) {
    return Error(Failure::peer,
                 fmt::format("{} could not be reached at {} ({}); check that its worker runs",
                             worker.name, address.to_string(), cause));
  };
  TcpConnector tcp(std::nullopt);
  tcp.dial({}, address, {});
  std::vector<TcpConnection> calls;
  while (calls.empty() && Clock::now() < deadline) calls = tcp.wait({}, deadline);
  if (calls.empty()) throw unreachable("no answer");
  if (calls[0].socket.number() < 0) throw unreachable(calls[0].problem);

  Line line(context, std::move(calls[0]), {worker.key});
  while (!line.shake_hands()) {
    const std::optional<TlsEnd>& end = line.stream().end();
    require(!end || end->cause != TlsEnd::Cause::their_key_rejected,
            "wrong key at {0}, the address of {1}: the session file pins {2}; check the address "
            "and the key of {1}",
            address.to_string(), worker.name, worker.key.to_string());
    if (end) throw unreachable(end->text);
    if (Clock::now() >= deadline) throw unreachable("it did not finish the handshake");
    line.wait(deadline);
  }
  return line;
}

void Line::say(std::string_view text) {
  std::array<std::byte, head_size> head{};
  std::ranges::copy(std::as_bytes(std::span(worker_magic)), head.begin());
  put_number(std::span(head).subspan(worker_magic.size()), text.size());
  stream_->write(head);
  stream_->write(std::as_bytes(std::span(text)));
  stream_->socket().flush();
}

std::optional<std::string> Line::try_to_hear() {
  if (shake_hands() && read_up_to(head_size)) {
    const std::size_t size =
        get_number(std::as_bytes(std::span(received_)).subspan(worker_magic.size(), 4));
    if (!received_.starts_with(worker_magic) || size > longest_text)
      fail(Failure::peer, "it is neither a worker nor a client");
    if (read_up_to(head_size + size)) return std::exchange(received_, {}).substr(head_size);
  }
  if (stream_->end()) throw Error(Failure::peer, stream_->end()->text);
  return std::nullopt;
}

std::string Line::hear(const std::string& peer, Clock::time_point deadline) try {
  for (;; wait(deadline)) {
    if (std::optional<std::string> text = try_to_hear()) return std::move(*text);
    if (Clock::now() >= deadline) fail(Failure::peer, "it did not answer in time");
  }
} catch (const Error& error) {
  fail(Failure::peer, "lost {}: {}; check its process and the network", peer, error.what());
}

std::unique_ptr<Link> Line::into_link(std::string peer, std::chrono::milliseconds silence_timeout,
                                      std::chrono::milliseconds peer_silence_timeout) {
  return std::make_unique<Link>(std::move(peer), std::move(stream_), silence_timeout,
                                peer_silence_timeout);
}

bool Line::shake_hands() {
  is_secure_ = is_secure_ || stream_->handshake();
  stream_->socket().flush();
  return is_secure_;
}

bool Line::read_up_to(std::size_t size) {
  while (received_.size() < size) {
    const std::size_t filled = received_.size();
    received_.resize(size);
    const std::span<std::byte> space = std::as_writable_bytes(std::span(received_)).subspan(filled);
    received_.resize(filled + stream_->read(space));
    if (received_.size() == filled) return false;
  }
  return true;
}

void Line::wait(Clock::time_point deadline) const {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  pollfd socket = interest();
  poll(&socket, 1,
       static_cast<int>(std::clamp<std::int64_t>(left, 0, longest_keep_alive_interval.count())));
  report_progress();
}

}  // namespace tercet::net
