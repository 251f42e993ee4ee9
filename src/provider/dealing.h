#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/role.h"
#include "crypto/stream.h"
#include "net/mesh.h"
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
  Dealing(net::Mesh& mesh, RoleId dealer, const std::vector<RoleId>& receivers);

  bool is_dealer() const { return mesh_.self() == dealer_; }

  /// A uniform value. No traffic.
  Mask random(const ring::Ring& ring, const Shape& shape);
  /// A uniform value that is shared by `among` alone. The other receivers' shares are blank.
  Mask random(const ring::Ring& ring, const Shape& shape, std::span<const RoleId> among);
  /// Shares that are uniform in `narrow`, and their sum in the larger `ring`.
  Mask random_lifted(const ring::Ring& narrow, const ring::Ring& ring, const Shape& shape);

  /// Fresh shares of the dealer's `value`, which is blank at the receivers. Each element is sent
  /// to one of them. The result is the caller's to overwrite.
  ring::RingTensor deal(const ring::RingTensor& value);

 private:
  struct Receiver {
    RoleId role;
    std::optional<crypto::Stream> stream;  // at the dealer, and at that receiver
    std::int64_t bytes_dealt = 0;
  };
  enum class Request { random, deal };

  Mask draw_mask(const ring::Ring& drawn, const ring::Ring& ring, const Shape& shape,
                 std::span<const RoleId> among);
  ring::RingTensor deal_record(const ring::RingTensor& value);
  /// A digest of every request so far and of their number. It labels each record, so a receiver
  /// that asks for anything else than was dealt stops at once.
  std::uint64_t note(Request request, const ring::Ring& ring, std::int64_t count);

  net::Mesh& mesh_;
  RoleId dealer_;
  std::vector<RoleId> roles_;
  std::vector<Receiver> receivers_;
  std::uint64_t requests_ = 0;
  std::uint64_t digest_ = 0;
};

}  // namespace tercet::provider
