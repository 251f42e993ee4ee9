#include "net/frame.h"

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
