#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tercet::crypto {

/// 64 lower-case hexadecimal digits.
std::string sha256_hex(std::string_view bytes);

inline std::string sha256_hex(std::span<const std::byte> bytes) {
  return sha256_hex(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

}  // namespace tercet::crypto
