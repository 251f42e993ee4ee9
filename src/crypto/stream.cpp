#include "crypto/stream.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/require.h"

namespace tercet::crypto {
namespace {

constexpr std::size_t step = 8192;  // these zeros stay in the first-level cache
alignas(64) constexpr std::array<std::byte, step> zeros{};

const unsigned char* as_chars(const std::byte* bytes) {
  return reinterpret_cast<const unsigned char*>(bytes);
}

}  // namespace

Stream::Stream(Key key) : cipher_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  ensure(cipher_ && EVP_EncryptInit_ex(cipher_.get(), EVP_aes_128_ctr(), nullptr,
                                       as_chars(key.bytes().data()), as_chars(zeros.data())) == 1,
         "OpenSSL cannot start AES-128-CTR");
}

void Stream::fill(std::span<std::byte> bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    const int size = static_cast<int>(std::min(step, bytes.size() - at));
    int written = 0;
    ensure(EVP_EncryptUpdate(cipher_.get(), reinterpret_cast<unsigned char*>(&bytes[at]), &written,
                             as_chars(zeros.data()), size) == 1 &&
               written == size,
           "OpenSSL cannot run AES-128-CTR");
  }
  position_ += bytes.size();
}

}  // namespace tercet::crypto
