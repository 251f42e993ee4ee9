#include "net/frame.h"

// The wire. Links are TLS 1.3, with AES-128-GCM preferred, no resumption, and a key update every 64
// MiB. Each end first sends the wire version, a nonce for its process, its silence timeout, and
// every role's name and key. The nonces expose two processes in one role.
//
// A frame's header is little-endian: kind (32 bits), round (32), size (64) and label (64). The
// receiver knows size and label beforehand, and only compares them. A holder's message is labelled
// with the number of its fiber, and a dealer's with a digest of all that was asked of it, by which
// fibers. A tensor is the bits of its elements end to end, least significant first.
//
// Messages travel in pieces of 256 KiB, with 16 MiB of credit on each link. That bounds a
// receiver's memory, and lets a stop or a keep-alive pass a full queue.

namespace tercet::net {

HeaderBytes encode(const Header& header) {
  HeaderBytes bytes{};
  const std::span all(bytes);
  put_number(all.subspan(0, 4), static_cast<std::uint32_t>(header.kind));
  put_number(all.subspan(4, 4), header.depth);
  put_number(all.subspan(8, 8), header.size);
  put_number(all.subspan(16, 8), header.label);
  return bytes;
}

Header decode(const HeaderBytes& bytes) {
  const std::span all(bytes);
  return {.kind = static_cast<Kind>(get_number(all.subspan(0, 4))),
          .depth = static_cast<std::uint32_t>(get_number(all.subspan(4, 4))),
          .size = get_number(all.subspan(8, 8)),
          .label = get_number(all.subspan(16, 8))};
}

void put_number(std::span<std::byte> bytes, std::uint64_t number) {
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(number >> 8 * i);
}

std::uint64_t get_number(std::span<const std::byte> bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    number |= std::to_integer<std::uint64_t>(bytes[i]) << 8 * i;
  }
  return number;
}

}  // namespace tercet::net
