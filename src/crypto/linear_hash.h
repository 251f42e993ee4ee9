#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "crypto/key.h"

struct evp_cipher_ctx_st;

namespace tercet::crypto {

using Digest = std::array<std::uint64_t, 2>;

Digest exclusive_or(const Digest& x, const Digest& y);

/// GHASH. The digest of the XOR of two texts of one length is the XOR of their digests. A text of n
/// blocks that is not all zeros, and does not depend on the key, has any one digest with a chance
/// of at most (n + 1) / 2^128.
class LinearHash {
 public:
  explicit LinearHash(const Key& key);

  void add(std::span<const std::byte> text);
  Digest finish();

 private:
  using Cipher = std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)>;

  /// OpenSSL has GHASH only within GMAC, whose constant is the GMAC of as many zeros.
  Cipher of_text_, of_zeros_;
};

}  // namespace tercet::crypto
