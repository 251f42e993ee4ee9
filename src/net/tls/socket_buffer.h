#pragma once

#include <poll.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/descriptor.h"

namespace tercet::net {

/// A TCP socket with a buffer each way, so that one system call moves many TLS records. No call
/// waits, and none raises SIGPIPE.
class SocketBuffer {
 public:
  explicit SocketBuffer(Descriptor socket);

  int descriptor() const { return socket_.number(); }
  /// What to poll for, to read and to keep the output moving.
  pollfd interest() const {
    return {.fd = descriptor(),
            .events = static_cast<short>(unsent() > 0 ? POLLIN | POLLOUT : POLLIN)};
  }

  /// Returns 0 if nothing has arrived, or the input has ended.
  std::size_t read(std::span<std::byte> bytes);
  /// True if the last `read` found nothing, so that only the socket can bring more.
  bool would_block() const { return would_block_; }
  /// Why the input ended: an `errno`, or 0 if the other end closed it.
  std::optional<int> input_end() const { return input_end_; }

  void append(std::span<const std::byte> bytes);
  /// Returns true if nothing is left unsent. A failed write only drops the output: what the other
  /// end said before it went can still be read, and explains more.
  bool flush();
  std::size_t unsent() const { return output_.size() - output_sent_; }
  /// Shuts down the output once everything is flushed.
  void finish();
  /// Shuts down the output now.
  void shut_down();

  std::uint64_t total_read() const { return total_read_; }
  std::uint64_t total_written() const { return total_written_; }

 private:
  void refill();

  Descriptor socket_;
  std::unique_ptr<std::byte[]> input_;
  std::span<std::byte> unread_;
  bool would_block_ = false;
  std::optional<int> input_end_;
  std::vector<std::byte> output_;
  std::size_t output_sent_ = 0;
  bool finishing_ = false;
  bool output_ended_ = false;
  std::uint64_t total_read_ = 0;
  std::uint64_t total_written_ = 0;
};

}  // namespace tercet::net
