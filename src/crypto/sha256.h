#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

namespace tercet::crypto {

using Sha256 = std::array<std::byte, 32>;

Sha256 sha256(std::span<const std::byte> bytes);

/// 64 lower-case hexadecimal digits.
std::string sha256_hex(std::string_view bytes);

inline std::string sha256_hex(std::span<const std::byte> bytes) {
  return sha256_hex(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

}  // namespace tercet::crypto
