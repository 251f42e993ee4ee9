#include "net/tls/link.h"

#include <algorithm>
#include <array>

#include "base/require.h"
#include "base/text.h"
#include "net/transport.h"

namespace tercet::net {
namespace {

using std::chrono::milliseconds;

/// Short messages that have queued up are written together, up to this many bytes.
constexpr std::size_t batch_size = std::size_t{128} << 10;

Error reported_in(const Frame& stop, const std::string& sender) {
  Failure failure = Failure::peer;
  for (const Failure shared : {Failure::refused, Failure::range, Failure::cheating}) {
    if (stop.header.label == static_cast<std::uint64_t>(shared)) failure = shared;
  }
  const std::string_view text(reinterpret_cast<const char*>(stop.payload.data()),
                              stop.payload.size());
  // Or else a role whose link broke would be told that it has lost itself.
  const std::string subject = text.starts_with("lost ") ? sender + ' ' : "";
  return {failure, subject + printable(text, longest_reason)};
}

}  // namespace

Link::Link(std::string peer, std::unique_ptr<TlsStream> stream, milliseconds silence_timeout,
           milliseconds peer_silence_timeout)
    : peer_(std::move(peer)),
      stream_(std::move(stream)),
      secret_(stream_->export_secret()),
      silence_timeout_(silence_timeout),
      keep_alive_interval_(std::clamp(std::min(silence_timeout, peer_silence_timeout) / 10,
                                      milliseconds(1), longest_keep_alive_interval)) {}

void Link::send(Frame message) {
  if (ending_) return;
  outbox_.push(std::move(message));
  if (stream_->socket().unsent() == 0) flush();  // or else the socket is full, and is being polled
}

void Link::signal(const Frame& frame) {
  write(frame);
  stream_->socket().flush();
}

void Link::flush() {
  SocketBuffer& socket = stream_->socket();
  while (socket.flush() && outbox_.is_ready()) {
    while (outbox_.is_ready() && socket.unsent() < batch_size) write(outbox_.take_piece());
  }
}

void Link::write(const Frame& frame) {
  // The header shares a record with the start of the payload, since a record costs more than a
  // copy.
  std::array<std::byte, record_size> record;
  const std::span<const std::byte> payload = frame.payload.span();
  const std::size_t start = std::min(payload.size(), record.size() - header_size);
  std::ranges::copy(encode(frame.header), record.begin());
  std::ranges::copy(payload.first(start), record.begin() + header_size);
  stream_->write(std::span(record).first(header_size + start));
  stream_->write(payload.subspan(start));
}

bool Link::advance() {
  if (ending_) return false;
  const std::size_t size = stream_->read(inbox_.space());
  if (size == 0) {
    if (stream_->end()) {
      end(Ending::Cause::lost,
          {Failure::peer, fmt::format("lost {}: {}; check its process and the network", peer_,
                                      stream_->end()->text)});
    }
    return false;
  }
  read_ += size;
  try {
    if (const std::optional<Frame> signal = inbox_.fill(size)) handle(*signal);
  } catch (const Error& error) {
    end(Ending::Cause::lost,
        {Failure::peer, fmt::format("{} sent {}; check that it runs the same version of Tercet",
                                    peer_, error.what())});
  }
  give_credit();
  return true;
}

void Link::drain() {
  // An honest peer cannot have this much under way, and no other may hold this thread for ever.
  const std::uint64_t enough = read_ + 2 * window_size;
  while (read_ < enough && advance()) continue;
}

void Link::handle(const Frame& signal) {
  const Kind kind = signal.header.kind;
  if (kind == Kind::credit && !outbox_.add_credit(signal.header.label)) {
    fail(Failure::peer, "credit for bytes that it never got");
  }
  if (kind == Kind::view) view_ = signal.payload;
  if (kind == Kind::leave) end(Ending::Cause::left, left_early(peer_));
  if (kind == Kind::stop) end(Ending::Cause::stopped, reported_in(signal, peer_));
}

void Link::give_credit() {
  const std::uint64_t credit = inbox_.take_credit();
  if (credit > 0) signal({{.kind = Kind::credit, .label = credit}});
}

pollfd Link::interest() {
  const SocketBuffer& socket = stream_->socket();
  if (needs_credit() && !socket.would_block()) drain();
  if (ending_) return {.fd = -1};
  int events = POLLRDHUP;
  if (socket.unsent() > 0 || outbox_.is_ready()) events |= POLLOUT;
  if (needs_credit()) events |= POLLIN;
  return {.fd = socket.descriptor(), .events = static_cast<short>(events)};
}

void Link::tick(Clock::time_point now) {
  drain();
  if (ending_) return;
  const SocketBuffer& socket = stream_->socket();
  if (socket.total_written() == written_at_tick_ && socket.unsent() == 0) {
    signal({{.kind = Kind::keep_alive}});
  }
  written_at_tick_ = socket.total_written();

  // A long gap between ticks means that this process was suspended, perhaps along with the peer.
  silence_ += std::min<Clock::duration>(now - ticked_at_, silence_timeout_ / 4);
  ticked_at_ = now;
  if (std::exchange(read_at_tick_, read_) != read_) {
    silence_ = {};
    heard_at_ = now;
  }
  if (silence_ >= silence_timeout_) {
    end(Ending::Cause::lost,
        {Failure::peer, fmt::format("{} has been silent for {}: its process is frozen, or its "
                                    "machine or the network is down",
                                    peer_, in_seconds(silence_timeout_))});
  }
}

void Link::send_leave() { send_last({{.kind = Kind::leave}}); }

void Link::send_stop(const Error& error) {
  const std::string text = printable(error.what(), longest_reason);
  const auto failure = static_cast<std::uint64_t>(error.failure());
  send_last({{.kind = Kind::stop, .size = text.size(), .label = failure},
             Buffer::copy_of(std::as_bytes(std::span(text)))});
}

void Link::send_last(const Frame& frame) {
  outbox_.clear();
  write(frame);
  stream_->finish();
}

void Link::end(Ending::Cause cause, const Error& error) {
  ending_ = {cause, error};
  outbox_.clear();
  // The peer waits for this before it closes, since closing sooner could reset the connection and
  // lose its last bytes. A lost link stays open, so that a frozen peer can still be told why.
  if (cause != Ending::Cause::lost) {
    stream_->finish();
    stream_->socket().shut_down();
  }
}

}  // namespace tercet::net
