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
    encrypt(zeros.data(), bytes.subspan(at, std::min(step, bytes.size() - at)));
  }
}

void Stream::xor_into(std::span<std::byte> bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    encrypt(&bytes[at], bytes.subspan(at, std::min(step, bytes.size() - at)));
  }
}

void Stream::encrypt(const std::byte* source, std::span<std::byte> target) {
  int written = 0;
  const int size = static_cast<int>(target.size());
  ensure(EVP_EncryptUpdate(cipher_.get(), reinterpret_cast<unsigned char*>(target.data()), &written,
                           as_chars(source), size) == 1 &&
             written == size,
         "OpenSSL cannot run AES-128-CTR");
  position_ += target.size();
}

}  // namespace tercet::crypto
