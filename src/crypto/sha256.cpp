#include "crypto/sha256.h"

#include <openssl/evp.h>

#include "base/require.h"

namespace tercet::crypto {

Sha256 sha256(std::span<const std::byte> bytes) {
  Sha256 digest{};
  ensure(EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()),
                    nullptr, EVP_sha256(), nullptr) == 1,
         "OpenSSL cannot compute SHA-256");
  return digest;
}

std::string sha256_hex(std::string_view bytes) {
  std::string text;
  for (const std::byte byte : sha256(std::as_bytes(std::span(bytes))))
    text += fmt::format("{:02x}", std::to_integer<int>(byte));
  return text;
}

}  // namespace tercet::crypto
