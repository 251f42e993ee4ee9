// Powers of two from 129 to 512 bits, with the loops over limbs unrolled. As in limb_kernels.cpp,
// no branch, index or length depends on an element.

#include "ring/fixed_limbs.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ring/digit_product.h"
#include "ring/kernels.h"
#include "ring/ring.h"

namespace tercet::ring {
namespace {

template <int Count>
class FixedLimbKernels final : public Kernels {
 public:
  void binary(const Ring& ring, Binary operation, std::byte* result, Operand x, Operand y,
              std::int64_t count) const override {
    const std::uint64_t mask = top_limb_mask(ring);
    const auto run = [&](auto f) {
      Element* z = elements(result);
      const Element *a = elements(x.data), *b = elements(y.data);
      const std::int64_t a_step = x.repeated ? 0 : 1, b_step = y.repeated ? 0 : 1;
      for (const Element* end = z + count; z < end; ++z, a += a_step, b += b_step) {
        *z = f(*z, *a, *b).masked(mask);
      }
    };
    using In = const Element&;
    if (operation == Binary::add) return run([](In, In a, In b) { return a + b; });
    if (operation == Binary::subtract) return run([](In, In a, In b) { return a - b; });
    run([adds = operation == Binary::multiply_add](In z, In a, In b) {
      Element total = adds ? z : Element{};
      total.add_product(a, b);
      return total;
    });
  }

  void shift(const Ring& ring, std::byte* result, const std::byte* x, int bits,
             std::int64_t count) const override {
    const std::uint64_t mask = top_limb_mask(ring);
    const int right = std::clamp(-bits, -64 * Count, 64 * Count), rest = right & 63;
    std::array<std::uint64_t, 3 * Count + 1> padded{};
    const std::uint64_t* from = &padded[Count + (right >> 6)];
    for (std::int64_t i = 0; i < count; ++i) {
      std::copy_n(elements(x)[i].limbs, Count, &padded[Count]);
      Element z;
#pragma GCC unroll 8
      for (int j = 0; j < Count; ++j)
        z.limbs[j] = from[j] >> rest | from[j + 1] << 1 << (63 - rest);
      elements(result)[i] = z.masked(mask);
    }
  }

  void reduce(const Ring& ring, std::byte* words, std::int64_t count) const override {
    const std::uint64_t mask = top_limb_mask(ring);
    for (Element& z : std::span(elements(words), count)) z.limbs[Count - 1] &= mask;
  }

  /// Skips two limbs after each element, as every wide ring does: stored material holds seeds.
  void draw(const Ring& ring, std::byte* result, std::int64_t count,
            const RandomBytes& random) const override {
    struct Coins {
      Element kept;
      FixedLimbs<2> skipped;
    };
    const std::uint64_t mask = top_limb_mask(ring);
    std::array<Coins, 256> batch;
    for (Element* z = elements(result); count > 0; count -= std::ssize(batch)) {
      const std::span<Coins> drawn = std::span(batch).first(std::min(std::ssize(batch), count));
      random(std::as_writable_bytes(drawn));
      for (const Coins& coins : drawn) *z++ = coins.kept.masked(mask);
    }
  }

  void sum(const Ring& ring, std::byte* result, const std::byte* x,
           std::int64_t count) const override {
    Element total{};
    for (const Element& term : std::span(elements(x), count)) total = total + term;
    *elements(result) = total.masked(top_limb_mask(ring));
  }

  void multiply_block(const Ring& ring, const Matrix& result, const Matrix& x,
                      const Matrix& y) const override {
    if (multiply_in_digits(ring, result, x, y)) return;
    for (std::size_t j = 0; j < y.columns.size(); ++j) {
      const Element* column = elements(y.data) + y.columns[j];
      for (std::size_t i = 0; i < x.rows.size(); ++i) {
        const Element* row = elements(x.data) + x.rows[i];
        Element& target = elements(result.data)[result.rows[i] + result.columns[j]];
        Element total = target;
        for (std::size_t k = 0; k < x.columns.size(); ++k) {
          total.add_product(row[x.columns[k]], column[y.rows[k]]);
        }
        target = total.masked(top_limb_mask(ring));
      }
    }
  }

 private:
  using Element = FixedLimbs<Count>;

  static Element* elements(std::byte* words) { return reinterpret_cast<Element*>(words); }
  static const Element* elements(const std::byte* words) {
    return reinterpret_cast<const Element*>(words);
  }
};

template <int Count>
constexpr FixedLimbKernels<Count> kernels_of_limbs;

}  // namespace

const Kernels& fixed_limb_kernels(const Ring& ring) {
  static constexpr std::array<const Kernels*, widest_fixed / 64 - 2> kernels{
      &kernels_of_limbs<3>, &kernels_of_limbs<4>, &kernels_of_limbs<5>,
      &kernels_of_limbs<6>, &kernels_of_limbs<7>, &kernels_of_limbs<8>};
  return *kernels.at(ring.word_size() / 8 - 3);
}

}  // namespace tercet::ring
