// The matrix product of elements of several limbs. They are cut into digits so short that a 64-bit
// lane holds a long sum of their products, and carries are resolved once for each such sum.

#include "ring/digit_product.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "ring/fixed_limbs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ring/digit_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tercet::ring::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Uses Winograd's inner product, as matmul-inl.h does. A lane holds one digit of two successive
/// depths, in opposite order for x and y, so one addition gives both factors of (x0 + y1)(x1 + y0).
template <int Limbs>
class DigitProduct {
 public:
  static void run(const Ring& ring, const Matrix& result, const Matrix& x, const Matrix& y) {
    const std::int64_t rows = std::ssize(x.rows);
    constexpr std::int64_t line = block_depth / 2 * digits;
    const Buffer space((2 * lanes + rows) * line * sizeof(Lane));
    auto* y_panel = reinterpret_cast<Lane*>(space.data());
    Lane* zeros = y_panel + lanes * line;
    Lane* x_block = zeros + lanes * line;
    std::fill_n(zeros, lanes * line, 0);
    alignas(64) Lane sums[digits * lanes], column_terms[digits * lanes], limbs[Limbs * lanes];
    Lane row_terms[Kernels::block_rows][digits];
    const Lane mask = top_limb_mask(ring);

    for (std::int64_t k = 0; k < std::ssize(x.columns); k += block_depth) {
      const std::int64_t depth = std::min(block_depth, std::ssize(x.columns) - k);
      const std::int64_t pairs = (depth + 1) / 2;
      for (std::int64_t i = 0; i < rows; ++i) {
        cut<1, false>(x_block + i * line, x.data, &x.rows[i], 1, x.columns.subspan(k, depth));
        sum_products(x_block + i * line, zeros, pairs, sums);
        for (int d = 0; d < digits; ++d) row_terms[i][d] = sums[d * lanes];
      }
      for (std::int64_t j = 0; j < std::ssize(y.columns); j += lanes) {
        const std::int64_t count = std::min(lanes, std::ssize(y.columns) - j);
        cut<lanes, true>(y_panel, y.data, &y.columns[j], count, y.rows.subspan(k, depth));
        sum_products(zeros, y_panel, pairs, column_terms);
        for (std::int64_t i = 0; i < rows; ++i) {
          sum_products(x_block + i * line, y_panel, pairs, sums);
          join(sums, column_terms, row_terms[i], limbs);
          Element* row = reinterpret_cast<Element*>(result.data) + result.rows[i];
          for (std::int64_t c = 0; c < count; ++c) {
            Element sum;
            for (int l = 0; l < Limbs; ++l) sum.limbs[l] = limbs[l * lanes + c];
            Element& target = row[result.columns[j + c]];
            target = (target + sum).masked(mask);
          }
        }
      }
    }
  }

 private:
  using Element = FixedLimbs<Limbs>;
  using Lane = std::uint64_t;
  using Tag = hn::ScalableTag<Lane>;
  using HalfTag = hn::ScalableTag<std::uint32_t>;

  static constexpr int digit_bits = 26, digits = (64 * Limbs + digit_bits - 1) / digit_bits;
  static constexpr Lane digit_mask = (Lane{1} << digit_bits) - 1;
  static constexpr std::int64_t lanes = HWY_MAX_BYTES / sizeof(Lane);
  /// A panel of y stays in the first-level cache.
  static constexpr std::int64_t block_depth = Limbs == 2 ? 256 : Limbs <= 5 ? 128 : 64;
  // Sums may wrap until the row's and the column's terms are off. The rest, with a carry, may not.
  static_assert(block_depth * digits < std::int64_t{1} << (63 - 2 * digit_bits));

  static HWY_INLINE Lane digit_of(const Element& x, int digit) {
    const int limb = digit * digit_bits / 64, bit = digit * digit_bits % 64;
    Lane value = x.limbs[limb] >> bit;
    if (bit + digit_bits > 64 && limb + 1 < Limbs) value |= x.limbs[limb + 1] << (64 - bit);
    return value & digit_mask;
  }

  /// Writes the digits of `count` lines, pair of depths by pair, into a panel that is `Width` wide.
  /// Lines past `count` repeat the last, and an odd depth is paired with zero.
  template <std::int64_t Width, bool Swapped>
  static void cut(Lane* HWY_RESTRICT panel, const std::byte* data, const std::int64_t* lines,
                  std::int64_t count, std::span<const std::int64_t> depths) {
    static constexpr Element zero{};
    for (std::size_t k = 0; k < depths.size(); k += 2, panel += digits * Width) {
#pragma GCC unroll 1
      for (std::int64_t j = 0; j < Width; ++j) {
        const Element* line =
            reinterpret_cast<const Element*>(data) + lines[std::min(j, count - 1)];
        const Element& first = line[depths[k]];
        const Element& second = k + 1 < depths.size() ? line[depths[k + 1]] : zero;
#pragma GCC unroll 20
        for (int d = 0; d < digits; ++d) {
          panel[d * Width + j] =
              digit_of(Swapped ? second : first, d) | digit_of(Swapped ? first : second, d) << 32;
        }
      }
    }
  }

  static HWY_NOINLINE void sum_products(const Lane* x, const Lane* y, std::int64_t pairs,
                                        Lane* result) {
    hn::Vec<Tag> sums[digits];
#pragma GCC unroll 20
    for (auto& sum : sums) sum = hn::Zero(Tag());
    for (; pairs > 0; --pairs, x += digits, y += digits * lanes) {
      hn::Vec<Tag> factors[digits];
#pragma GCC unroll 20
      for (int i = 0; i < digits; ++i) {
        factors[i] = hn::Add(hn::Set(Tag(), x[i]), hn::Load(Tag(), y + i * lanes));
      }
#pragma GCC unroll 20
      for (int i = 0; i < digits; ++i) {
        const auto upper = hn::BitCast(HalfTag(), hn::ShiftRight<32>(factors[i]));
#pragma GCC unroll 20
        for (int j = 0; j < digits - i; ++j) {
          auto& sum = sums[i + j];
          sum = hn::Add(sum, hn::MulEven(upper, hn::BitCast(HalfTag(), factors[j])));
          asm("" : "+v"(sum.raw));  // or the compiler forms all products first, and spills them
        }
      }
    }
#pragma GCC unroll 20
    for (int i = 0; i < digits; ++i) hn::Store(sums[i], Tag(), result + i * lanes);
  }

  /// Takes Winograd's terms off the sums, resolves the carries and joins the digits into limbs.
  static HWY_INLINE void join(const Lane* sums, const Lane* column_terms, const Lane* row_terms,
                              Lane* limbs) {
    auto carry = hn::Zero(Tag()), limb = carry;
#pragma GCC unroll 20
    for (int d = 0; d < digits; ++d) {
      const auto terms =
          hn::Add(hn::Load(Tag(), column_terms + d * lanes), hn::Set(Tag(), row_terms[d]));
      const auto sum = hn::Add(carry, hn::Sub(hn::Load(Tag(), sums + d * lanes), terms));
      const auto digit = hn::And(sum, hn::Set(Tag(), digit_mask));
      carry = hn::ShiftRight<digit_bits>(sum);
      const int bit = d * digit_bits % 64;
      limb = hn::Or(limb, hn::ShiftLeftSame(digit, bit));
      if (bit + digit_bits < 64) continue;
      hn::Store(limb, Tag(), limbs + d * digit_bits / 64 * lanes);
      limb = hn::ShiftRightSame(digit, 64 - bit);
    }
  }
};

}  // namespace

bool digit_product(const Ring& ring, const Matrix& result, const Matrix& x, const Matrix& y) {
  static constexpr std::array products{
      DigitProduct<2>::run, DigitProduct<3>::run, DigitProduct<4>::run, DigitProduct<5>::run,
      DigitProduct<6>::run, DigitProduct<7>::run, DigitProduct<8>::run};
  const std::size_t limbs = ring.word_size() / 8;
  // Cutting and joining pay once each digit serves several products.
  const std::size_t least = limbs == 2 ? 16 : 8;
  if (std::min({x.rows.size(), x.columns.size(), y.columns.size()}) < least) return false;
  products.at(limbs - 2)(ring, result, x, y);
  return true;
}

#else

bool digit_product(const Ring&, const Matrix&, const Matrix&, const Matrix&) { return false; }

#endif

}  // namespace tercet::ring::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ring {

HWY_EXPORT(digit_product);

bool multiply_in_digits(const Ring& ring, const Matrix& result, const Matrix& x, const Matrix& y) {
  return HWY_DYNAMIC_DISPATCH(digit_product)(ring, result, x, y);
}

}  // namespace tercet::ring
#endif
