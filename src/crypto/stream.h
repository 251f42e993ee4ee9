#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "crypto/key.h"
#include "crypto/wide_aes.h"

struct evp_cipher_ctx_st;

namespace tercet::crypto {

/// The AES-128-CTR key stream of one key. It only moves forward and cannot be copied, so no byte of
/// it is given out twice. Two roles with the same key draw the same bytes.
class Stream {
 public:
  explicit Stream(Key key);

  void fill(std::span<std::byte> bytes);

  /// How many bytes have been drawn.
  std::uint64_t position() const { return position_; }

 private:
  void fill_wide(std::span<std::byte> bytes);

  /// One of these two.
  std::unique_ptr<WideAes> wide_;
  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> cipher_;
  std::uint64_t position_ = 0;
};

}  // namespace tercet::crypto
