#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "crypto/wide_aes.h"

struct evp_cipher_ctx_st;

namespace tercet::crypto {

/// 128 bits, as the low half and the high half.
using Block [[gnu::vector_size(16)]] = std::uint64_t;

/// H(s) = AES_K(σ(s)) ^ σ(s), with σ(low, high) = (high, low ^ high) and a public key K. It is
/// circular correlation robust if AES is an ideal permutation. After N calls under one key, about
/// 127 - log2 N bits of security are left, so take a new key often.
class FixedKeyHash {
 public:
  explicit FixedKeyHash(std::span<const std::byte, 16> key);

  /// The two must not overlap. A few hundred blocks a call keep the AES units full.
  void operator()(const Block* input, Block* output, std::int64_t count);

 private:
  /// One of these two.
  std::unique_ptr<WideAes> wide_;
  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> cipher_;
};

}  // namespace tercet::crypto
