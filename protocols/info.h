#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "protocols/protocol.h"

namespace tercet::protocols {

enum class Provider {
  none,
  /// It receives nothing, so it can deal ahead of time and stay away.
  deals,
  /// It also receives, so it must be online.
  helps,
};

/// The holders who learn the secrets if they pool what they see. So does a provider with any one.
enum class Collusion {
  all_holders,
  any_two_holders,
  /// It computes in the clear.
  first_holder,
};

/// Words for each element, fitted to the peak resident memory of real runs.
struct MemoryCosts {
  /// Of a live tensor.
  double share;
  /// While it is compared: its mask, what is opened, and the messages in flight.
  double comparison;
  /// While it is an operand of a product.
  double operand;
  /// While it is the argument of a sigmoid: the comparisons that pick a piece, and its polynomial.
  double curve;
};

/// Processor time of all roles together, in nanoseconds, fitted to the standard workloads on a
/// 2.6 GHz Xeon. A byte's price covers TLS and the work that made the byte.
struct TimeCosts {
  double holder_byte;
  double provider_byte;
  /// For a multiply-add of the plan, in 64-bit words.
  double multiply_add;
};

constexpr int narrowest_ring = 8;

/// All that the layers above know of a protocol. Its folder defines one, and the registry lists it.
struct ProtocolInfo {
  std::string_view name;
  std::string_view other_name = {};
  int fewest_holders;
  int most_holders;
  Provider provider;
  Collusion collusion;
  /// A holder who deviates from it makes the others stop. The provider then has a part of a
  /// client's inputs and answers too.
  bool catches_cheating = false;
  int widest_ring;
  bool takes_any_modulus = false;
  MemoryCosts memory;
  TimeCosts time;
  std::unique_ptr<Protocol> (*start)(const Setup& setup);
  /// At a client: a part of `value` for the `Protocol::from_client` of each role that takes one.
  std::vector<Buffer> (*split)(const RingTensor& value, int holders);
  /// The value from their `Protocol::for_client`. It trusts no part's size.
  RingTensor (*join)(std::span<const Buffer> parts, const Ring& ring, const Shape& shape);

  bool has_provider() const { return provider != Provider::none; }
  bool is_private() const { return collusion != Collusion::first_holder; }
  bool takes(const Ring& ring) const {
    if (ring.kind() == Ring::Kind::any_modulus) return takes_any_modulus;
    return ring.width() >= narrowest_ring && ring.width() <= widest_ring;
  }
};

}  // namespace tercet::protocols
