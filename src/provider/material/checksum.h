#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

struct evp_cipher_ctx_st;

namespace tercet::provider {

/// AES-128-GMAC with a key and a nonce of zeros, which is ten times as fast as SHA-256. It finds
/// damage, not forgery.
class Checksum {
 public:
  static constexpr std::size_t size = 16;
  using Value = std::array<std::byte, size>;

  Checksum();

  void add(std::span<const std::byte> bytes);
  /// Nothing can be added afterwards.
  Value finish();

 private:
  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> cipher_;
};

}  // namespace tercet::provider
