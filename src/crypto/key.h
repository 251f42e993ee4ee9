#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

namespace tercet::crypto {

/// Fills `bytes` from the operating system's generator, or throws. There is no fallback.
void os_random(std::span<std::byte> bytes);

/// A 128-bit secret. It is wiped when it is moved from or destroyed.
class Key {
 public:
  static constexpr std::size_t size = 16;

  static Key random();
  /// Takes the secret out of `bytes`, and wipes them.
  explicit Key(std::span<std::byte, size> bytes);
  Key(Key&& other) noexcept;
  Key& operator=(Key&& other) noexcept;
  ~Key();

  /// An independent key for each purpose, by HMAC-SHA-256.
  Key derive(std::string_view purpose) const;

  std::span<const std::byte, size> bytes() const { return bytes_; }

 private:
  std::array<std::byte, size> bytes_{};
};

}  // namespace tercet::crypto
