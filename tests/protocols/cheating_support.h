#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <vector>

#include "relay.h"
#include "ring/arithmetic.h"

// Programs in the 32-bit ring, for tests in which a holder cheats.

namespace tercet::testing {

using protocols::Protocol;
using protocols::Share;
using ring::RingTensor;
using Words = std::vector<std::int32_t>;

inline RingTensor tensor_of_words(const Words& words) {
  return {
      ring::Ring::bits(32), {std::ssize(words)}, Buffer::copy_of(std::as_bytes(std::span(words)))};
}

inline Words words_in(const RingTensor& x) {
  return {x.words<std::int32_t>().begin(), x.words<std::int32_t>().end()};
}

inline Share input_of(Protocol& protocol, int role, int owner, const Words& words,
                      std::optional<protocols::Bounds> bounds = {}) {
  const RingTensor x = tensor_of_words(words);
  const protocols::Input input{
      {owner}, role == owner ? x : RingTensor::blank(x.ring(), x.shape()), bounds};
  return protocol.input({&input, 1})[0];
}

inline Share product_of(Protocol& protocol, const Share& x, const Share& y) {
  const protocols::Product product{ring::Bilinear::elementwise(), x, y};
  return protocol.multiply({&product, 1})[0];
}

inline RingTensor reveal_to_all(Protocol& protocol, const Share& x, int holders = 2) {
  protocols::Output output{x, {}};
  for (RoleId holder; holder.index < holders; ++holder.index) output.recipients.push_back(holder);
  return protocol.reveal({&output, 1})[0];
}

/// Adds 2^`bit` to the first element of one part of this holder's share.
inline void alter(const Share& x, std::size_t part, int bit) {
  add_to(x.parts().at(part)[{0, 1}], power_of_two(x.ring(), bit));
}

/// Of the message with that `number`. The `bit` counts modulo its size.
inline Tampering flip(int from, int to, std::size_t number, std::size_t bit = 0) {
  return [=](Relayed& message, const RelayedRun&) {
    if (message.from == from && message.to == to && message.number == number)
      message.bytes[bit / 8 % message.bytes.size()] ^= 1 << (bit % 8);
  };
}

/// The bytes in which so many elements are opened.
constexpr std::size_t opening_size(std::size_t elements) { return elements * (32 + 48) / 8; }

inline bool has_sent(const RelayedRun& run, int role, std::size_t size) {
  return std::ranges::any_of(
      run.sent, [&](const Relayed& x) { return x.from == role && x.bytes.size() == size; });
}

}  // namespace tercet::testing
