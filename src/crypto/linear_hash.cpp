#include "crypto/linear_hash.h"

#include <openssl/evp.h>

#include <algorithm>

#include "base/require.h"

namespace tercet::crypto {
namespace {

constexpr std::array<unsigned char, 8192> zero_text{};

Digest gmac_of(EVP_CIPHER_CTX* cipher) {
  Digest digest{};
  int written = 0;
  ensure(EVP_EncryptFinal_ex(cipher, nullptr, &written) == 1 &&
             EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, sizeof digest, digest.data()) == 1,
         "OpenSSL cannot finish a GMAC");
  return digest;
}

}  // namespace

Digest exclusive_or(const Digest& x, const Digest& y) { return {x[0] ^ y[0], x[1] ^ y[1]}; }

LinearHash::LinearHash(const Key& key)
    : of_text_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free),
      of_zeros_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(key.bytes().data());
  ensure(of_text_ && of_zeros_ &&
             EVP_EncryptInit_ex(of_text_.get(), EVP_aes_128_gcm(), nullptr, bytes,
                                zero_text.data()) == 1 &&
             EVP_CIPHER_CTX_copy(of_zeros_.get(), of_text_.get()) == 1,
         "OpenSSL cannot start a GMAC");
}

void LinearHash::add(std::span<const std::byte> text) {
  for (std::size_t done = 0; done < text.size(); done += zero_text.size()) {
    const int size = static_cast<int>(std::min(text.size() - done, zero_text.size()));
    const auto* bytes = reinterpret_cast<const unsigned char*>(text.data() + done);
    int written = 0;
    ensure(EVP_EncryptUpdate(of_text_.get(), nullptr, &written, bytes, size) == 1 &&
               EVP_EncryptUpdate(of_zeros_.get(), nullptr, &written, zero_text.data(), size) == 1,
           "OpenSSL cannot compute a GMAC");
  }
}

Digest LinearHash::finish() {
  return exclusive_or(gmac_of(of_text_.get()), gmac_of(of_zeros_.get()));
}

}  // namespace tercet::crypto
