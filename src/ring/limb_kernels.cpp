// Rings wider than 512 bits, and any modulus. A holder also runs these loops on its own data in the
// clear, while others can time it. So no branch, index or length here depends on an element.

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "ring/wide.h"

namespace tercet::ring {
namespace {

using Limb = std::uint64_t;
/// Least significant first.
using Limbs = std::span<Limb>;
using ConstLimbs = std::span<const Limb>;

/// Holds the product of two of the widest elements, and two limbs more.
using Scratch = std::array<Limb, 4 * Ring::widest / 64 + 2>;

Limb limb_at(ConstLimbs x, std::size_t i) { return i < x.size() ? x[i] : 0; }

// These four work modulo the size of `z`, and extend their operands with zeros.

Limbs assign(Limbs z, ConstLimbs x) {
  for (std::size_t i = 0; i < z.size(); ++i) z[i] = limb_at(x, i);
  return z;
}

void add(Limbs z, ConstLimbs x) {
  __uint128_t sum = 0;
  for (std::size_t i = 0; i < z.size(); ++i) {
    sum = (sum >> 64) + z[i] + limb_at(x, i);
    z[i] = static_cast<Limb>(sum);
  }
}

/// Returns the borrow, 0 or 1.
Limb subtract(Limbs z, ConstLimbs x) {
  Limb borrow = 0;
  for (std::size_t i = 0; i < z.size(); ++i) {
    const __uint128_t difference = __uint128_t{z[i]} - limb_at(x, i) - borrow;
    z[i] = static_cast<Limb>(difference);
    borrow = static_cast<Limb>(difference >> 64) & 1;
  }
  return borrow;
}

void add_product(Limbs z, ConstLimbs x, ConstLimbs y) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    __uint128_t sum = 0;
    for (std::size_t j = 0; i + j < z.size(); ++j) {
      sum = (sum >> 64) + z[i + j] + __uint128_t{x[i]} * limb_at(y, j);
      z[i + j] = static_cast<Limb>(sum);
    }
  }
}

/// `z` = `x` · 2^`bits`, rounded down.
void assign_shifted(Limbs z, ConstLimbs x, int bits) {
  const std::int64_t skipped = -bits >> 6;
  const int rest = -bits & 63;
  for (std::size_t i = 0; i < z.size(); ++i) {
    const std::size_t low = i + skipped;  // past the end of `x` if it is negative
    z[i] = static_cast<Limb>((__uint128_t{limb_at(x, low + 1)} << 64 | limb_at(x, low)) >> rest);
  }
}

/// Reads, reduces and writes the elements of one ring.
class Elements {
 public:
  explicit Elements(const Ring& ring)
      : ring_(ring),
        size_(ring.word_size() / sizeof(Limb)),
        is_power_(ring.kind() == Ring::Kind::power_of_two),
        modulus_(is_power_ ? ConstLimbs() : ring.modulus()) {}

  /// In limbs.
  std::size_t size() const { return size_; }
  /// Nothing for a power of two, which wraps by itself.
  ConstLimbs modulus() const { return modulus_; }
  /// The limbs for a number that has `more` than an element. Under a power of two they are dropped.
  std::size_t grown_by(std::size_t more) const { return is_power_ ? size_ : size_ + more; }

  Limbs at(std::byte* words, std::int64_t i) const {
    return {reinterpret_cast<Limb*>(words) + i * size_, size_};
  }
  ConstLimbs at(const std::byte* words, std::int64_t i) const {
    return {reinterpret_cast<const Limb*>(words) + i * size_, size_};
  }
  ConstLimbs at(Operand x, std::int64_t i) const { return at(x.data, x.repeated ? 0 : i); }

  /// For a `number` below twice the modulus, of `grown_by(1)` limbs. It is overwritten.
  void set_small(Limbs element, Limbs number) {
    if (is_power_) return set(element, number);
    subtract_modulus_if_reached(number);
    assign(element, number);
  }

  /// For a `number` of any length.
  void set(Limbs element, ConstLimbs number) {
    if (is_power_) {
      assign(element, number).back() &= ~Limb{0} >> (-ring_.width() & 63);
      return;
    }
    std::size_t left = number.size() - std::min(number.size(), 2 * size_);
    const Limbs window = assign(Limbs(window_).first(2 * size_), number.subspan(left));
    for (reduce(element, window); left > 0; reduce(element, window)) {
      const std::size_t taken = std::min(left, size_);
      left -= taken;
      assign(window.first(taken), number.subspan(left));
      assign(window.subspan(taken), element);
    }
  }

 private:
  /// Barrett's reduction of twice an element's limbs. The quotient is at most 2 too small.
  void reduce(Limbs element, ConstLimbs number) {
    if (reciprocal_.empty()) reciprocal_ = reciprocal_of(ring_);
    const Limbs estimate = assign(Limbs(estimate_).first(2 * size_ + 2), {});
    add_product(estimate, number.subspan(size_ - 1), reciprocal_);
    const Limbs multiple = assign(estimate.first(size_ + 1), {});
    add_product(multiple, estimate.subspan(size_ + 1), modulus_);
    const Limbs remainder = assign(estimate.subspan(size_ + 1), number);
    subtract(remainder, multiple);
    subtract_modulus_if_reached(remainder);
    subtract_modulus_if_reached(remainder);
    assign(element, remainder);
  }

  void subtract_modulus_if_reached(Limbs number) {
    Limb mask = -subtract(number, modulus_);
    asm("" : "+r"(mask));  // or the compiler may turn the mask into a branch
    for (std::size_t i = 0; i < size_; ++i) masked_[i] = modulus_[i] & mask;
    add(number, Limbs(masked_).first(size_));
  }

  const Ring& ring_;
  std::size_t size_;
  bool is_power_;
  ConstLimbs modulus_;
  std::vector<Limb> reciprocal_;
  Scratch window_, estimate_, masked_;
};

class LimbKernels final : public Kernels {
 public:
  void binary(const Ring& ring, Binary operation, std::byte* result, Operand x, Operand y,
              std::int64_t count) const override {
    Elements elements(ring);
    const bool is_product = operation == Binary::multiply || operation == Binary::multiply_add;
    Scratch scratch;
    const Limbs value = Limbs(scratch).first(elements.grown_by(is_product ? elements.size() : 1));
    for (std::int64_t i = 0; i < count; ++i) {
      const Limbs target = elements.at(result, i);
      if (is_product) {
        assign(value, operation == Binary::multiply ? Limbs() : target);
        add_product(value, elements.at(x, i), elements.at(y, i));
        elements.set(target, value);
        continue;
      }
      assign(value, elements.at(x, i));
      if (operation == Binary::add) {
        add(value, elements.at(y, i));
      } else {
        add(value, elements.modulus());
        subtract(value, elements.at(y, i));
      }
      elements.set_small(target, value);
    }
  }

  void shift(const Ring& ring, std::byte* result, const std::byte* x, int bits,
             std::int64_t count) const override {
    Elements elements(ring);
    std::vector<Limb> value(elements.grown_by(std::max(bits, 0) / 64 + 1));
    for (std::int64_t i = 0; i < count; ++i) {
      assign_shifted(value, elements.at(x, i), bits);
      bits < 0 ? elements.set_small(elements.at(result, i), value)
               : elements.set(elements.at(result, i), value);
    }
  }

  void reduce(const Ring& ring, std::byte* words, std::int64_t count) const override {
    shift(ring, words, words, 0, count);
  }

  /// 128 spare bits leave no bias that anyone could find.
  void draw(const Ring& ring, std::byte* result, std::int64_t count,
            const RandomBytes& random) const override {
    Elements elements(ring);
    constexpr std::int64_t batch = 256;
    const std::size_t size = elements.size() + 2;
    std::vector<Limb> limbs;
    for (std::int64_t i = 0; i < count; ++i) {
      if (i % batch == 0) {
        limbs.resize(std::min(batch, count - i) * size);
        random(std::as_writable_bytes(Limbs(limbs)));
      }
      elements.set(elements.at(result, i), Limbs(limbs).subspan(i % batch * size, size));
    }
  }

  void sum(const Ring& ring, std::byte* result, const std::byte* x,
           std::int64_t count) const override {
    Elements elements(ring);
    Scratch scratch;
    const Limbs total = assign(Limbs(scratch).first(elements.grown_by(1)), {});
    for (std::int64_t i = 0; i < count; ++i) add(total, elements.at(x, i));
    elements.set(elements.at(result, 0), total);
  }

  void multiply_block(const Ring& ring, const Matrix& result, const Matrix& x,
                      const Matrix& y) const override {
    Elements elements(ring);
    Scratch scratch;
    const Limbs total = Limbs(scratch).first(elements.grown_by(elements.size() + 1));
    for (std::size_t i = 0; i < x.rows.size(); ++i) {
      for (std::size_t j = 0; j < y.columns.size(); ++j) {
        const Limbs target = elements.at(result.data, result.rows[i] + result.columns[j]);
        assign(total, target);
        for (std::size_t k = 0; k < x.columns.size(); ++k) {
          add_product(total, elements.at(x.data, x.rows[i] + x.columns[k]),
                      elements.at(y.data, y.rows[k] + y.columns[j]));
        }
        elements.set(target, total);
      }
    }
  }
};

}  // namespace

const Kernels& wide_kernels() {
  static constexpr LimbKernels kernels;
  return kernels;
}

}  // namespace tercet::ring
