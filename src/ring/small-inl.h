// Arithmetic on bytes modulo a small number. kernels.cpp includes it once for each instruction set.
#if defined(TERCET_RING_SMALL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCET_RING_SMALL_INL_H
#undef TERCET_RING_SMALL_INL_H
#else
#define TERCET_RING_SMALL_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "ring/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ring::HWY_NAMESPACE {

/// Without a division or a branch, so that loops over it vectorise.
class SmallModulus {
 public:
  explicit SmallModulus(const Ring& ring)
      : modulus_(static_cast<std::uint8_t>(ring.modulus()[0])),
        inverse_(static_cast<std::uint16_t>(65536 / modulus_)) {}

  std::uint8_t add(std::uint8_t x, std::uint8_t y) const { return once(x + y); }
  std::uint8_t subtract(std::uint8_t x, std::uint8_t y) const { return once(x + modulus_ - y); }
  std::uint8_t reduce(std::uint16_t x) const { return once(x - high_half(x, inverse_) * modulus_); }

  /// Exactly uniform: scales 16 random bits, and draws again for the few that would leave a bias.
  void draw(std::uint8_t* HWY_RESTRICT result, std::int64_t count,
            const RandomBytes& random) const {
    constexpr std::int64_t run = 256;
    const std::uint16_t modulus = modulus_;
    const auto rejected = static_cast<std::uint16_t>(65536 % modulus);
    alignas(64) std::array<std::uint16_t, 16 * run> coins;
    for (std::int64_t start = 0; start < count; start += run) {
      const std::int64_t at = start % std::ssize(coins);
      if (at == 0) {
        random(std::as_writable_bytes(
            std::span(coins).first(std::min(std::ssize(coins), count - start))));
      }
      std::uint16_t* HWY_RESTRICT coin = &coins[at];
      const std::int64_t length = std::min(run, count - start);
      std::uint16_t lowest = 0xffff;
      for (std::int64_t i = 0; i < length; ++i) {
        result[start + i] = static_cast<std::uint8_t>(high_half(coin[i], modulus));
        lowest = std::min(lowest, static_cast<std::uint16_t>(coin[i] * modulus));
      }
      for (std::int64_t i = 0; lowest < rejected && i < length; ++i) {
        while (static_cast<std::uint16_t>(coin[i] * modulus) < rejected) {
          random(std::as_writable_bytes(std::span(&coin[i], 1)));
          result[start + i] = static_cast<std::uint8_t>(high_half(coin[i], modulus));
        }
      }
    }
  }

 private:
  static std::uint16_t high_half(std::uint16_t x, std::uint16_t y) {
    return static_cast<std::uint16_t>(std::uint32_t{x} * y >> 16);
  }

  /// Of a number below twice the modulus.
  std::uint8_t once(int number) const {
    const auto x = static_cast<std::uint8_t>(number);
    return std::min(x, static_cast<std::uint8_t>(x - modulus_));
  }

  std::uint8_t modulus_;
  std::uint16_t inverse_;
};

}  // namespace tercet::ring::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
