#include "crypto/stream.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/require.h"
#include "base/tally.h"
#include "base/threads.h"

namespace tercet::crypto {
namespace {

constexpr std::size_t step = 8192;  // these zeros stay in the first-level cache
alignas(64) constexpr std::array<std::byte, step> zeros{};

const unsigned char* as_chars(const std::byte* bytes) {
  return reinterpret_cast<const unsigned char*>(bytes);
}

}  // namespace

Stream::Stream(Key key)
    : wide_(WideAes::make(key.bytes())),
      cipher_(wide_ ? nullptr : EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  if (wide_) return;
  ensure(cipher_ && EVP_EncryptInit_ex(cipher_.get(), EVP_aes_128_ctr(), nullptr,
                                       as_chars(key.bytes().data()), as_chars(zeros.data())) == 1,
         "OpenSSL cannot start AES-128-CTR");
}

void Stream::fill(std::span<std::byte> bytes) {
  tally.aes_bytes += std::ssize(bytes);
  if (wide_) return fill_wide(bytes);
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

void Stream::fill_wide(std::span<std::byte> bytes) {
  std::array<std::byte, 16> block;
  while (!bytes.empty()) {
    const std::size_t used = position_ % block.size();
    std::size_t size = used == 0 ? bytes.size() - bytes.size() % block.size() : 0;
    if (size > 0) {
      parallel_ranges(static_cast<std::int64_t>(size / block.size()), block.size(),
                      [&](std::int64_t first, std::int64_t count) {
                        wide_->count(position_ / block.size() + first, &bytes[first * block.size()],
                                     count);
                      });
    } else {
      size = std::min(bytes.size(), block.size() - used);
      wide_->count(position_ / block.size(), block.data(), 1);
      std::copy_n(block.begin() + used, size, bytes.begin());
    }
    position_ += size;
    bytes = bytes.subspan(size);
  }
}

}  // namespace tercet::crypto
