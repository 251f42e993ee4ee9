#include "provider/material/checksum.h"

#include <openssl/evp.h>

#include <algorithm>

#include "base/require.h"

namespace tercet::provider {
namespace {

constexpr std::size_t longest_update = 1 << 30;  // OpenSSL counts in an int

void check(int status) { ensure(status == 1, "OpenSSL cannot compute GMAC"); }

}  // namespace

Checksum::Checksum() : cipher_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  ensure(cipher_ != nullptr, "OpenSSL cannot start a cipher");
  const std::array<unsigned char, 16> zeros{};
  check(EVP_EncryptInit_ex(cipher_.get(), EVP_aes_128_gcm(), nullptr, zeros.data(), zeros.data()));
}

void Checksum::add(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t part = std::min(bytes.size(), longest_update);
    int ignored = 0;
    check(EVP_EncryptUpdate(cipher_.get(), nullptr, &ignored,
                            reinterpret_cast<const unsigned char*>(bytes.data()),
                            static_cast<int>(part)));
    bytes = bytes.subspan(part);
  }
}

Checksum::Value Checksum::finish() {
  Value value{};
  int ignored = 0;
  check(EVP_EncryptFinal_ex(cipher_.get(), nullptr, &ignored));
  check(EVP_CIPHER_CTX_ctrl(cipher_.get(), EVP_CTRL_GCM_GET_TAG, size, value.data()));
  return value;
}

}  // namespace tercet::provider
