#include "crypto/fixed_key_hash.h"

#include <openssl/evp.h>

#include <algorithm>

#include "base/require.h"
#include "base/tally.h"

namespace tercet::crypto {

FixedKeyHash::FixedKeyHash(std::span<const std::byte, 16> key)
    : wide_(WideAes::make(key)),
      cipher_(wide_ ? nullptr : EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  if (wide_) return;
  ensure(cipher_ &&
             EVP_EncryptInit_ex(cipher_.get(), EVP_aes_128_ecb(), nullptr,
                                reinterpret_cast<const unsigned char*>(key.data()), nullptr) == 1,
         "OpenSSL cannot start AES-128");
}

void FixedKeyHash::operator()(const Block* input, Block* output, std::int64_t count) {
  tally.aes_bytes += 16 * count;
  if (wide_)
    return wide_->hash(reinterpret_cast<const std::byte*>(input),
                       reinterpret_cast<std::byte*>(output), count);
  constexpr std::int64_t step = 256;
  Block mixed[step];
  for (; count > 0; count -= step, input += step, output += step) {
    const std::int64_t length = std::min(step, count);
    for (std::int64_t i = 0; i < length; ++i) {
      mixed[i] = __builtin_shufflevector(input[i], input[i], 1, 0) ^ (input[i] & Block{0, ~0UL});
    }
    const int size = static_cast<int>(length * sizeof(Block));
    int written = 0;
    ensure(EVP_EncryptUpdate(cipher_.get(), reinterpret_cast<unsigned char*>(output), &written,
                             reinterpret_cast<const unsigned char*>(mixed), size) == 1 &&
               written == size,
           "OpenSSL cannot run AES-128");
    for (std::int64_t i = 0; i < length; ++i) output[i] ^= mixed[i];
  }
}

}  // namespace tercet::crypto
