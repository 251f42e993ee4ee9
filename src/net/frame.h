#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"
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
  credit,      ///< Gives `label` bytes back to the window.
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

struct Frame {
  Header header;
  Buffer payload = {};
};

/// On a TLS link a message travels in pieces of this size, so that signals can pass between them.
/// The first piece has the message's header; each other one has a header of `Kind::piece`.
constexpr std::size_t piece_size = std::size_t{256} << 10;

/// A sender stays at most this far ahead of what its peer has received. So a role can always afford
/// to read a link to its end, and no signal is stuck behind messages that it does not want yet.
constexpr std::uint64_t window_size = std::uint64_t{16} << 20;

/// What a piece takes from the window: its bytes, and the receiver's record of it.
constexpr std::uint64_t window_cost(std::size_t piece) { return piece + 128; }

/// The longest payload of a view or a stop.
constexpr std::size_t longest_signal = 4096;

using HeaderBytes = std::array<std::byte, header_size>;

HeaderBytes encode(const Header& header);
Header decode(const HeaderBytes& bytes);

/// Little-endian numbers of up to 8 bytes.
void put_number(std::span<std::byte> bytes, std::uint64_t number);
std::uint64_t get_number(std::span<const std::byte> bytes);

}  // namespace tercet::net
