#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "net/frame.h"

namespace tercet::net {

/// Parses what arrives on one link, and holds messages until they are received. Whatever the peer
/// declares, it holds no more than the window.
class Inbox {
 public:
  /// Where the next bytes of the link belong. Never empty.
  std::span<std::byte> space();
  /// Takes note that the first `size` bytes of `space()` are filled, and returns the signal that
  /// they complete, if any. Throws `Failure::peer` with a clause on what is malformed.
  std::optional<Frame> fill(std::size_t size);

  /// The header of the oldest message or barrier signal, or null.
  const Header* front() const { return messages_.empty() ? nullptr : &messages_.front().header; }
  /// Accepts the size of the oldest message. Its remaining bytes go straight to their final place.
  void accept_front();
  bool front_is_complete() const { return messages_.front().is_complete(); }
  /// Needs the oldest message to be accepted and complete.
  Buffer pop_front();
  /// Drops all that has arrived.
  void discard();

  /// The bytes to give back to the window now: 0 until enough have gathered.
  std::uint64_t take_credit();

 private:
  struct Message {
    bool is_complete() const { return arrived == header.size; }

    Header header;
    std::uint64_t arrived = 0;
    std::uint64_t held = 0;           // of the window
    std::vector<Buffer> pieces = {};  // until it is accepted
    std::optional<Buffer> whole = {};
  };

  void begin_frame(const Header& header);
  void begin_piece();
  bool is_within_message() const { return !messages_.empty() && !messages_.back().is_complete(); }

  HeaderBytes header_{};
  std::size_t header_filled_ = 0;
  std::size_t payload_size_ = 0;  // of the current frame
  std::size_t payload_filled_ = 0;
  std::optional<Frame> signal_;  // the current frame, if it is a signal
  std::deque<Message> messages_;
  std::uint64_t taken_ = 0;     // from the window
  std::uint64_t released_ = 0;  // the part of that which is no longer held
};

}  // namespace tercet::net
