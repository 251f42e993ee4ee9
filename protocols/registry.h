#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "protocols/protocol.h"

namespace tercet::protocols {

enum class Provider {
  none,
  /// It receives nothing, so it can deal ahead of time and stay away.
  deals,
  /// It also receives, so it must be online.
  helps,
};

/// What the layers above know of a protocol.
struct ProtocolInfo {
  std::string_view name;
  std::string_view other_name = {};
  int fewest_holders;
  int most_holders;
  Provider provider;
  int widest_ring;
  bool takes_any_modulus = false;
  /// False if it computes in the clear.
  bool is_private = true;
  std::unique_ptr<Protocol> (*start)(const Setup& setup);

  bool has_provider() const { return provider != Provider::none; }
  bool takes(const Ring& ring) const;
};

constexpr int narrowest_ring = 8;

std::span<const ProtocolInfo> all_protocols();

/// Refuses an unknown name.
const ProtocolInfo& protocol_named(std::string_view name);

/// Refuses what does not go together, and lists what does.
void require_combination(const ProtocolInfo& info, const Ring& ring, int holders);
[[noreturn]] void refuse_combination(std::string_view what);

}  // namespace tercet::protocols
