#include "net/tls/inbox.h"

#include <algorithm>
#include <utility>

#include "base/require.h"

namespace tercet::net {
namespace {

void expect(bool condition, const char* otherwise) {
  if (!condition) throw Error(Failure::peer, otherwise);
}

}  // namespace

std::span<std::byte> Inbox::space() {
  if (header_filled_ < header_.size()) return std::span(header_).subspan(header_filled_);
  if (signal_) return signal_->payload.span().subspan(payload_filled_);

  Message& message = messages_.back();
  if (message.whole) {
    return message.whole->span().subspan(message.arrived, payload_size_ - payload_filled_);
  }
  // A piece is allocated only here, since a receiver that waits accepts the message before this.
  if (message.pieces.size() <= message.arrived / piece_size) {
    message.pieces.emplace_back(payload_size_);
  }
  return message.pieces.back().span().subspan(payload_filled_);
}

std::optional<Frame> Inbox::fill(std::size_t size) {
  if (header_filled_ < header_.size()) {
    header_filled_ += size;
    if (header_filled_ < header_.size()) return std::nullopt;
    begin_frame(decode(header_));
  } else {
    payload_filled_ += size;
    if (!signal_) messages_.back().arrived += size;
  }
  if (payload_filled_ < payload_size_) return std::nullopt;
  header_filled_ = payload_size_ = payload_filled_ = 0;
  return std::exchange(signal_, std::nullopt);
}

void Inbox::begin_frame(const Header& header) {
  switch (header.kind) {
    case Kind::barrier:
      expect(header.size == 0, "a barrier signal with a payload");
      [[fallthrough]];
    case Kind::message:
      expect(!is_within_message(), "a message inside another");
      messages_.push_back({header});
      return begin_piece();
    case Kind::piece:
      expect(is_within_message(), "a piece of no message");
      begin_piece();
      return expect(header.size == payload_size_, "a piece of the wrong size");
    case Kind::keep_alive:
    case Kind::credit:
    case Kind::leave:
      expect(header.size == 0, "a payload in a signal that has none");
      signal_ = {header};
      return;
    case Kind::view:
    case Kind::stop:
      expect(header.size <= longest_signal, "a signal that is too long");
      signal_ = {header, Buffer(header.size)};
      payload_size_ = header.size;
      return;
  }
  expect(false, "a frame of an unknown kind");
}

void Inbox::begin_piece() {
  Message& message = messages_.back();
  payload_size_ = std::min<std::uint64_t>(piece_size, message.header.size - message.arrived);
  const std::uint64_t cost = window_cost(payload_size_);
  taken_ += cost;
  expect(taken_ <= window_size, "more than its window allows");
  (message.whole ? released_ : message.held) += cost;
}

void Inbox::accept_front() {
  Message& message = messages_.front();
  if (message.whole) return;
  if (message.header.size <= piece_size && !message.pieces.empty()) {
    message.whole = std::move(message.pieces.front());
  } else {
    message.whole = Buffer(message.header.size);
    for (std::size_t at = 0; at < message.arrived; at += piece_size) {
      std::copy_n(message.pieces[at / piece_size].data(),
                  std::min<std::uint64_t>(piece_size, message.arrived - at),
                  message.whole->data() + at);
    }
  }
  message.pieces.clear();
  released_ += std::exchange(message.held, 0);
}

Buffer Inbox::pop_front() {
  Buffer payload = std::move(messages_.front().whole).value();
  messages_.pop_front();
  return payload;
}

void Inbox::discard() {
  for (Message& message : messages_) {
    released_ += std::exchange(message.held, 0);
    if (!message.pieces.empty()) {
      std::fill(message.pieces.begin(), message.pieces.end() - 1, Buffer());
    }
  }
  std::erase_if(messages_, [](const Message& message) { return message.is_complete(); });
}

std::uint64_t Inbox::take_credit() {
  if (released_ < window_size / 4) return 0;
  taken_ -= released_;
  return std::exchange(released_, 0);
}

}  // namespace tercet::net
