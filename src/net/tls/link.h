#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "crypto/key.h"
#include "net/frame.h"
#include "net/tls/inbox.h"
#include "net/tls/outbox.h"
#include "net/tls/stream.h"
#include "tercet/error.h"

namespace tercet::net {

using Clock = std::chrono::steady_clock;

/// Links are read to their end, and idle ones get a keep-alive, at least this often.
constexpr std::chrono::milliseconds longest_keep_alive_interval{200};

/// How long a role that fails tries to tell the others.
constexpr std::chrono::milliseconds stop_timeout{1000};

struct Ending {
  enum class Cause {
    left,     ///< The peer finished.
    stopped,  ///< The peer reported a failure: its own, or another role's.
    lost,     ///< The connection broke or fell silent.
  };
  Cause cause;
  Error error;
};

/// The frames to and from one authenticated peer. No call waits, and one thread uses it at a time.
class Link {
 public:
  Link(std::string peer, std::unique_ptr<TlsStream> stream,
       std::chrono::milliseconds silence_timeout, std::chrono::milliseconds peer_silence_timeout);

  /// Queues a message or barrier signal, and writes what the window and the socket take.
  void send(Frame message);
  /// Writes a signal, ahead of whatever is queued.
  void signal(const Frame& frame);
  void flush();
  const Outbox& outbox() const { return outbox_; }

  /// Reads a header, or part of a payload. False if nothing has arrived or the link has ended.
  bool advance();
  /// Reads all that has arrived.
  void drain();
  Inbox& inbox() { return inbox_; }
  /// Returns to the peer the room that the inbox has freed.
  void give_credit();
  /// The payload of the peer's latest view.
  const Buffer& view() const { return view_; }

  /// What to poll for, to keep the output moving and to see the peer close. It first reads any
  /// credit that the output needs and that has already left the socket.
  pollfd interest();

  /// Reads, sends a keep-alive if the link is idle, and ends it if the peer has been silent for too
  /// long. Call it every `keep_alive_interval()`.
  void tick(Clock::time_point now);
  std::chrono::milliseconds keep_alive_interval() const { return keep_alive_interval_; }
  /// The latest tick that found something new from the peer.
  Clock::time_point heard_at() const { return heard_at_; }

  /// Each drops what is queued and sends a last signal. The link ends when the peer has read it.
  void send_leave();
  void send_stop(const Error& error);

  const std::optional<Ending>& ending() const { return ending_; }
  const crypto::Key& secret() const { return secret_; }

 private:
  void write(const Frame& frame);
  void handle(const Frame& signal);
  void send_last(const Frame& frame);
  void end(Ending::Cause cause, const Error& error);
  bool needs_credit() const { return !outbox_.empty() && !outbox_.is_ready(); }

  std::string peer_;
  std::unique_ptr<TlsStream> stream_;
  crypto::Key secret_;
  Outbox outbox_;
  Inbox inbox_;
  Buffer view_;
  std::optional<Ending> ending_;

  std::chrono::milliseconds silence_timeout_;
  std::chrono::milliseconds keep_alive_interval_;
  Clock::time_point ticked_at_ = Clock::now();
  Clock::time_point heard_at_ = ticked_at_;
  Clock::duration silence_{};
  std::uint64_t read_ = 0;  // decrypted bytes: a record with a damaged length must count as silence
  std::uint64_t read_at_tick_ = 0;
  std::uint64_t written_at_tick_ = 0;
};

}  // namespace tercet::net
