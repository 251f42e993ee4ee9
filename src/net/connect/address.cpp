#include "net/connect/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "base/require.h"
#include "base/text.h"

namespace tercet::net {
namespace {

constexpr std::size_t longest_host = 253;

bool is_name(std::string_view host) {
  return host.size() <= longest_host && std::ranges::all_of(host, [](char letter) {
           return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                  (letter >= '0' && letter <= '9') || letter == '.' || letter == '-' ||
                  letter == '_';
         });
}

bool is_numeric(int family, std::string_view host) {
  in6_addr ignored{};
  return inet_pton(family, std::string(host).c_str(), &ignored) == 1;
}

bool is_ipv6(std::string_view host) {
  const std::size_t zone = std::min(host.find('%'), host.size());
  return host.find('\0') == std::string_view::npos && is_numeric(AF_INET6, host.substr(0, zone)) &&
         is_name(host.substr(std::min(zone + 1, host.size())));
}

}  // namespace

Address Address::parse(std::string_view text) {
  const auto check = [&](bool condition, std::string_view mend) {
    require(condition, "\"{}\" is not an address: {}", printable(text, longest_host), mend);
  };
  check(text.find("://") == std::string_view::npos, "write HOST:PORT, with no scheme before it");
  const std::size_t colon = text.rfind(':');
  check(colon != std::string_view::npos && !text.ends_with(']'),
        "it has no port; write HOST:PORT, as in example.org:7001");

  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
    check(is_ipv6(host), "what stands in brackets is not an IPv6 address");
  } else {
    check(!host.empty(), "it has no host; write HOST:PORT, or 0.0.0.0:PORT to listen everywhere");
    check(host.find(':') == std::string_view::npos,
          "put an IPv6 address in brackets, as in [2001:db8::1]:7001");
    check(is_name(host), "a host name has only letters, digits, dots and hyphens");
    const bool has_letters = host.find_first_not_of("0123456789.") != std::string_view::npos;
    check(has_letters || is_numeric(AF_INET, host),
          "an IPv4 address is four numbers from 0 to 255, with no leading zeros");
  }

  const std::string_view digits = text.substr(colon + 1);
  const char* end = digits.data() + digits.size();
  std::uint16_t port = 0;
  const auto read = std::from_chars(digits.data(), end, port);
  check(read.ec == std::errc{} && read.ptr == end && port != 0,
        "the port must be a number from 1 to 65535");
  return {std::string(host), port};
}

std::string Address::to_string() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

}  // namespace tercet::net
