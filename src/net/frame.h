#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "net/mesh.h"

namespace tercet::net {

/// Raise it with any change to the frames or the hello.
constexpr std::uint32_t wire_version = 1;

enum class Kind : std::uint32_t {
  message = 1,
  barrier,
  // The kinds below pass only between the two ends of a TLS link.
  piece,       ///< The next bytes of a long message.
  keep_alive,  ///< Says only that the sender lives.
  credit,      ///< The sender has taken another `label` bytes out of its window.
  view,        ///< While connecting: the processes that the sender is linked to.
  leave,       ///< The sender has finished.
  stop,        ///< A role failed. `label` is the `Failure`, and the payload its message.
};

/// What precedes every payload. On the wire its fields are little-endian, in this order.
struct Header {
  Kind kind = Kind::message;
  /// The length of the longest chain of dependent messages that ends in this one.
  std::uint32_t depth = 0;
  std::uint64_t size = 0;
  std::uint64_t label = 0;
};

using HeaderBytes = std::array<std::byte, header_size>;

HeaderBytes encode(const Header& header);
Header decode(const HeaderBytes& bytes);

/// Little-endian numbers of up to 8 bytes.
void put_number(std::span<std::byte> bytes, std::uint64_t number);
std::uint64_t get_number(std::span<const std::byte> bytes);

}  // namespace tercet::net
