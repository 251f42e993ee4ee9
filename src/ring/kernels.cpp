#include "ring/kernels.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "base/buffer.h"
#include "base/require.h"
#include "ring/digit_product.h"
#include "ring/fixed_limbs.h"
#include "ring/wide.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ring/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ring/matmul-inl.h"
#include "ring/small-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::ring::HWY_NAMESPACE {
namespace {

template <class Word>
Word mask_of(const Ring& ring) {
  return static_cast<Word>(~Word{0}) >> (8 * sizeof(Word) - ring.width());
}

/// The compiler vectorises these loops for the instruction set at hand.
template <class Word, class F>
void combine(std::byte* result, Operand x, Operand y, std::int64_t count, F f) {
  auto* z = reinterpret_cast<Word*>(result);
  const auto* a = reinterpret_cast<const Word*>(x.data);
  const auto* b = reinterpret_cast<const Word*>(y.data);
  if (x.repeated) {
    const Word one = *a;
    for (std::int64_t i = 0; i < count; ++i) z[i] = f(z[i], one, b[i]);
  } else if (y.repeated) {
    const Word one = *b;
    for (std::int64_t i = 0; i < count; ++i) z[i] = f(z[i], a[i], one);
  } else {
    for (std::int64_t i = 0; i < count; ++i) z[i] = f(z[i], a[i], b[i]);
  }
}

template <class Word>
class WordKernels final : public Kernels {
 public:
  void binary(const Ring& ring, Binary operation, std::byte* result, Operand x, Operand y,
              std::int64_t count) const override {
    const Word mask = mask_of<Word>(ring);
    const auto run = [&](auto f) { combine<Word>(result, x, y, count, f); };
    if (ring.kind() == Ring::Kind::packed_bits) {
      if (operation == Binary::multiply) return run([](Word, Word a, Word b) { return a & b; });
      if (operation != Binary::multiply_add) return run([](Word, Word a, Word b) { return a ^ b; });
      return run([](const Word& z, Word a, Word b) { return z ^ (a & b); });
    }
    switch (operation) {
      case Binary::add:
        return run([=](const Word&, Word a, Word b) { return (a + b) & mask; });
      case Binary::subtract:
        return run([=](const Word&, Word a, Word b) { return (a - b) & mask; });
      case Binary::multiply:
        return run([=](const Word&, Word a, Word b) { return (a * b) & mask; });
      case Binary::multiply_add:
        return run([=](const Word& z, Word a, Word b) { return (z + a * b) & mask; });
    }
  }

  void shift(const Ring& ring, std::byte* result, const std::byte* x, int bits,
             std::int64_t count) const override {
    const Word mask = mask_of<Word>(ring);
    auto* z = reinterpret_cast<Word*>(result);
    const auto* a = reinterpret_cast<const Word*>(x);
    if (std::abs(bits) >= ring.width()) {
      std::fill_n(z, count, Word{0});
    } else if (bits >= 0) {
      for (std::int64_t i = 0; i < count; ++i) z[i] = (a[i] << bits) & mask;
    } else {
      for (std::int64_t i = 0; i < count; ++i) z[i] = a[i] >> -bits;
    }
  }

  void reduce(const Ring& ring, std::byte* words, std::int64_t count) const override {
    if (ring.width() != 8 * sizeof(Word)) shift(ring, words, words, 0, count);
  }

  void draw(const Ring& ring, std::byte* result, std::int64_t count,
            const RandomBytes& random) const override {
    random({result, count * sizeof(Word)});
    reduce(ring, result, count);
  }

  void sum(const Ring& ring, std::byte* result, const std::byte* x,
           std::int64_t count) const override {
    const auto* a = reinterpret_cast<const Word*>(x);
    Word total = 0;
    for (std::int64_t i = 0; i < count; ++i) total += a[i];
    *reinterpret_cast<Word*>(result) = total & mask_of<Word>(ring);
  }

  void multiply_block(const Ring& ring, const Matrix& result, const Matrix& x,
                      const Matrix& y) const override {
    if (multiply_few_rows<Word>(result, x, y, mask_of<Word>(ring))) return;
    if (sizeof(Word) == 16 && multiply_in_digits(ring, result, x, y)) return;
    multiply_matrices<Word>(result, x, y, mask_of<Word>(ring));
  }
};

class SmallKernels final : public Kernels {
 public:
  void binary(const Ring& ring, Binary operation, std::byte* result, Operand x, Operand y,
              std::int64_t count) const override {
    using Byte = std::uint8_t;
    const SmallModulus p(ring);
    const auto run = [&](auto f) { combine<Byte>(result, x, y, count, f); };
    switch (operation) {
      case Binary::add:
        return run([=](const Byte&, Byte a, Byte b) { return p.add(a, b); });
      case Binary::subtract:
        return run([=](const Byte&, Byte a, Byte b) { return p.subtract(a, b); });
      case Binary::multiply:
        return run([=](const Byte&, Byte a, Byte b) { return p.reduce(a * b); });
      case Binary::multiply_add:
        return run([=](const Byte& z, Byte a, Byte b) { return p.reduce(z + a * b); });
    }
  }

  void reduce(const Ring& ring, std::byte* words, std::int64_t count) const override {
    const SmallModulus p(ring);
    auto* z = reinterpret_cast<std::uint8_t*>(words);
    for (std::int64_t i = 0; i < count; ++i) z[i] = p.reduce(z[i]);
  }

  void draw(const Ring& ring, std::byte* result, std::int64_t count,
            const RandomBytes& random) const override {
    SmallModulus(ring).draw(reinterpret_cast<std::uint8_t*>(result), count, random);
  }

  void shift(const Ring&, std::byte*, const std::byte*, int, std::int64_t) const override {
    unfit();
  }
  void sum(const Ring&, std::byte*, const std::byte*, std::int64_t) const override { unfit(); }
  void multiply_block(const Ring&, const Matrix&, const Matrix&, const Matrix&) const override {
    unfit();
  }

 private:
  static void unfit() { ensure(false, "a small ring has element-wise sums and products only"); }
};

template <class To, class From>
void slice_as(const Slicing& slicing, To* HWY_RESTRICT z, const From* HWY_RESTRICT x,
              std::int64_t count) {
  const auto before = static_cast<From>(slicing.before), kept = mask_of<From>(slicing.from);
  const auto after = static_cast<To>(slicing.after), mask = mask_of<To>(slicing.to);
  const int first = slicing.first;
  for (std::int64_t i = 0; i < count; ++i)
    z[i] = (static_cast<To>(((x[i] + before) & kept) >> first) + after) & mask;
}

template <class Use>
void with_word_type(const Ring& ring, Use use) {
  if (ring.word_size() == 4) return use(std::uint32_t{});
  ring.word_size() == 8 ? use(std::uint64_t{}) : use(__uint128_t{});
}

template <class Chosen>
const Kernels* instance() {
  static constexpr Chosen kernels;
  return &kernels;
}

}  // namespace

void slice(const Slicing& slicing, std::byte* result, const std::byte* x, std::int64_t count) {
  with_word_type(slicing.to, [&]<class To>(To) HWY_ATTR {
    with_word_type(slicing.from, [&]<class From>(From) HWY_ATTR {
      slice_as(slicing, reinterpret_cast<To*>(result), reinterpret_cast<const From*>(x), count);
    });
  });
}

const Kernels* word_kernels(std::size_t word_size) {
  if (word_size == 1) return instance<SmallKernels>();
  if (word_size == 4) return instance<WordKernels<std::uint32_t>>();
  return word_size == 8 ? instance<WordKernels<std::uint64_t>>()
                        : instance<WordKernels<__uint128_t>>();
}

}  // namespace tercet::ring::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::ring {

HWY_EXPORT(word_kernels);
HWY_EXPORT(slice);

void slice_words(const Slicing& slicing, std::byte* result, const std::byte* x,
                 std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(slice)(slicing, result, x, count);
}

const Kernels& kernels_for(const Ring& ring) {
  if (ring.kind() == Ring::Kind::any_modulus || ring.width() > widest_fixed) return wide_kernels();
  if (ring.width() > 128) return fixed_limb_kernels(ring);
  return *HWY_DYNAMIC_DISPATCH(word_kernels)(ring.word_size());
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    names.emplace_back(hwy::TargetName(target));
  }
  return names;
}

void use_instruction_set(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  if (name.empty()) return;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    if (name == hwy::TargetName(target)) return hwy::SetSupportedTargetsForTest(target);
  }
  refuse("this CPU does not run the instruction set {}", name);
}

}  // namespace tercet::ring
#endif
