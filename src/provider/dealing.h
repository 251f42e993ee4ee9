#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/role.h"
#include "provider/links.h"
#include "provider/material.h"
#include "ring/ring_tensor.h"

namespace tercet::provider {

/// A random value that only the dealer knows. Each side sees the other's member as blank.
struct Mask {
  ring::RingTensor share;
  ring::RingTensor clear;
};

/// Correlated randomness, from a dealer to its receivers. All of them make the same calls in the
/// same order, so that one text describes both sides.
///
/// Each receiver has a stream in common with the dealer, and most shares come from there without
/// traffic. Nothing flows back, so the dealer runs ahead as far as the links' queues let it.
class Dealing {
 public:
  /// With `stored`, a receiver reads what was dealt earlier, and the dealer need not be linked.
  Dealing(Links links, RoleId dealer, const std::vector<RoleId>& receivers,
          Material* stored = nullptr);

  /// The key of the stream between a dealer and one receiver. `peer` is the other of the two.
  static crypto::Key stream_key(const Links& links, RoleId peer);

  RoleId dealer() const { return dealer_; }
  bool is_dealer() const { return links_.self() == dealer_; }

  /// A uniform value. No traffic.
  Mask random(const ring::Ring& ring, const Shape& shape);
  /// A uniform value that is shared by `among` alone. The other receivers' shares are blank.
  Mask random(const ring::Ring& ring, const Shape& shape, std::span<const RoleId> among);

  /// Fresh shares of the dealer's `value`, which is blank at the receivers. Each element is sent
  /// to one of them. The result is the caller's to overwrite.
  ring::RingTensor deal(const ring::RingTensor& value);

  /// Adds such shares to `target`, a record at a time.
  void deal_onto(const ring::RingTensor& target, const ring::RingTensor& value);

  /// The dealer's `value` itself, at one receiver and in one record. It is blank at the others.
  ring::RingTensor give(RoleId role, const ring::RingTensor& value);

  /// The dealer's `value` itself, at every receiver and in one record.
  ring::RingTensor announce(const ring::RingTensor& value);

 private:
  struct Receiver {
    RoleId role;
    bool linked = false;  // at the dealer, and at that receiver
    Source source = {};
    std::int64_t bytes_dealt = 0;
  };
  enum class Request { random, deal, announce, give };

  ring::RingTensor deal_record(const ring::RingTensor& value);
  void send_record(std::span<const RoleId> to, const ring::RingTensor& value, std::uint64_t label);
  ring::RingTensor receive_record(const ring::RingTensor& blank, std::uint64_t label);
  /// A digest of every request so far, of its fiber, and of their number. It labels each record, so
  /// a receiver that asks for anything else than was dealt stops at once.
  std::uint64_t note(Request request, const ring::Ring& ring, std::int64_t count);

  Links links_;
  RoleId dealer_;
  Material* stored_;
  std::vector<RoleId> roles_;
  std::vector<Receiver> receivers_;
  std::uint64_t requests_ = 0;
  std::uint64_t digest_ = 0;
};

}  // namespace tercet::provider
