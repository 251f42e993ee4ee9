#pragma once

#include <cstdint>

#include "ring/kernels.h"
#include "ring/ring.h"

namespace tercet::ring {

/// An integer modulo 2^(64 `Count`). No step depends on its value.
template <int Count>
struct FixedLimbs {
  /// Least significant first.
  std::uint64_t limbs[Count];

  FixedLimbs masked(std::uint64_t top_mask) const {
    FixedLimbs z;
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) z.limbs[i] = i + 1 < Count ? limbs[i] : limbs[i] & top_mask;
    return z;
  }

  friend FixedLimbs operator+(const FixedLimbs& x, const FixedLimbs& y) {
    FixedLimbs z;
    std::uint64_t carry = 0;
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) {
      const std::uint64_t sum = x.limbs[i] + y.limbs[i];
      z.limbs[i] = sum + carry;
      carry = std::uint64_t{sum < x.limbs[i]} + std::uint64_t{z.limbs[i] < sum};
    }
    return z;
  }

  friend FixedLimbs operator-(const FixedLimbs& x, const FixedLimbs& y) {
    FixedLimbs z;
    std::uint64_t borrow = 0;
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) {
      const std::uint64_t difference = x.limbs[i] - y.limbs[i];
      z.limbs[i] = difference - borrow;
      borrow = std::uint64_t{x.limbs[i] < y.limbs[i]} + std::uint64_t{difference < borrow};
    }
    return z;
  }

  void add_product(const FixedLimbs& x, const FixedLimbs& y) {
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) {
      std::uint64_t carry = 0;
#pragma GCC unroll 8
      for (int j = 0; j < Count - i; ++j) {
        const __uint128_t product = __uint128_t{x.limbs[i]} * y.limbs[j];
        const std::uint64_t low = static_cast<std::uint64_t>(product) + limbs[i + j];
        const std::uint64_t high =
            static_cast<std::uint64_t>(product >> 64) + std::uint64_t{low < limbs[i + j]};
        limbs[i + j] = low + carry;
        carry = high + std::uint64_t{limbs[i + j] < low};
      }
    }
  }
};

/// The bits of the top limb that belong to an element.
inline std::uint64_t top_limb_mask(const Ring& ring) {
  return ~std::uint64_t{0} >> (-ring.width() & 63);
}

constexpr int widest_fixed = 512;

/// For a power of two from 129 to `widest_fixed` bits.
const Kernels& fixed_limb_kernels(const Ring& ring);

}  // namespace tercet::ring
