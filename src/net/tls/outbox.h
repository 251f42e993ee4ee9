#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>

#include "net/frame.h"

namespace tercet::net {

/// The messages that wait for one link. It cuts them into pieces and keeps within the window.
class Outbox {
 public:
  void push(Frame message) {
    bytes_ += window_cost(message.payload.size());
    messages_.push_back(std::move(message));
  }

  bool empty() const { return messages_.empty(); }
  std::size_t bytes() const { return bytes_; }
  /// True if there is a piece and the window has room for it.
  bool is_ready() const { return !empty() && window_cost(next_size()) <= room_; }

  /// Needs `is_ready()`.
  Frame take_piece() {
    const Frame& message = messages_.front();
    const std::size_t size = next_size();
    Frame piece{sent_ == 0 ? message.header : Header{.kind = Kind::piece, .size = size},
                message.payload.slice(sent_, size)};
    room_ -= window_cost(size);
    bytes_ -= size;
    sent_ += size;
    if (sent_ == message.payload.size()) {
      bytes_ -= window_cost(0);
      sent_ = 0;
      messages_.pop_front();
    }
    return piece;
  }

  /// False if the peer gives back more than was taken.
  bool add_credit(std::uint64_t bytes) {
    if (bytes > window_size - room_) return false;
    room_ += bytes;
    return true;
  }

  void clear() {
    messages_.clear();
    bytes_ = sent_ = 0;
  }

 private:
  std::size_t next_size() const {
    return std::min(piece_size, messages_.front().payload.size() - sent_);
  }

  std::deque<Frame> messages_;
  std::size_t bytes_ = 0;
  std::size_t sent_ = 0;  // of the first message
  std::uint64_t room_ = window_size;
};

}  // namespace tercet::net
