#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tercet::net {

struct Address {
  /// A name, an IPv4 address, or an IPv6 address without its brackets.
  std::string host;
  /// To a listener, 0 means a port that the system chooses.
  std::uint16_t port = 0;

  /// Reads HOST:PORT or [IPv6]:PORT, with a port from 1 to 65535. Looks nothing up.
  static Address parse(std::string_view text);
  std::string to_string() const;

  friend bool operator==(const Address&, const Address&) = default;
};

}  // namespace tercet::net
