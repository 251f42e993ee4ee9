#include "crypto/key.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/require.h"

namespace tercet::crypto {
namespace {

void move_secret(std::span<std::byte, Key::size> from, std::span<std::byte, Key::size> to) {
  std::ranges::copy(from, to.begin());
  OPENSSL_cleanse(from.data(), from.size());
}

}  // namespace

void os_random(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t filled = getrandom(bytes.data(), bytes.size(), 0);
    if (filled < 0 && errno != EINTR) {
      fail(Failure::other, "the operating system gives no randomness: {}",
           std::generic_category().message(errno));
    }
    if (filled > 0) bytes = bytes.subspan(filled);
  }
}

Key Key::random() {
  std::array<std::byte, size> bytes{};
  os_random(bytes);
  return Key(bytes);
}

Key::Key(std::span<std::byte, size> bytes) { move_secret(bytes, bytes_); }

Key::Key(Key&& other) noexcept { move_secret(other.bytes_, bytes_); }

Key& Key::operator=(Key&& other) noexcept {
  if (this != &other) move_secret(other.bytes_, bytes_);
  return *this;
}

Key::~Key() { OPENSSL_cleanse(bytes_.data(), size); }

Key Key::derive(std::string_view purpose) const {
  std::array<std::byte, 32> digest{};
  ensure(HMAC(EVP_sha256(), bytes_.data(), size,
              reinterpret_cast<const unsigned char*>(purpose.data()), purpose.size(),
              reinterpret_cast<unsigned char*>(digest.data()), nullptr) != nullptr,
         "OpenSSL cannot compute HMAC-SHA-256");
  return Key(std::span(digest).first<size>());
}

}  // namespace tercet::crypto
