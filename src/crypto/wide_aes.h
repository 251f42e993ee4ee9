#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace tercet::crypto {

/// AES-128 on two blocks an instruction, with x86's VAES. OpenSSL 3.0 does one, and is what the
/// callers use on other CPUs, and what the tests compare this with.
class WideAes {
 public:
  /// Null if this CPU lacks the instructions.
  static std::unique_ptr<WideAes> make(std::span<const std::byte, 16> key);

  WideAes() = default;
  WideAes(const WideAes&) = delete;
  WideAes& operator=(const WideAes&) = delete;
  virtual ~WideAes() = default;

  /// Encrypts the big-endian counters from `first` on.
  virtual void count(std::uint64_t first, std::byte* output, std::int64_t blocks) const = 0;
  /// `FixedKeyHash`.
  virtual void hash(const std::byte* input, std::byte* output, std::int64_t blocks) const = 0;
};

}  // namespace tercet::crypto
