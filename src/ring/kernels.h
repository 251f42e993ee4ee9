#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ring/ring.h"

// The loops under the ring layer, compiled once for each instruction set and chosen at run time.

namespace tercet::ring {

enum class Binary { add, subtract, multiply, multiply_add };

/// `count` elements, or one that stands for all of them.
struct Operand {
  const std::byte* data;
  bool repeated;
};

/// The element (i, j) is at `rows[i] + columns[j]`. Transposes and the patches of a convolution
/// are matrices in this sense without being copied.
struct Matrix {
  std::byte* data;
  std::span<const std::int64_t> rows;
  std::span<const std::int64_t> columns;
};

using RandomBytes = std::function<void(std::span<std::byte>)>;

/// Arithmetic on the words of one kind of ring. A result may overwrite an operand.
class Kernels {
 public:
  virtual void binary(const Ring& ring, Binary operation, std::byte* result, Operand x, Operand y,
                      std::int64_t count) const = 0;
  /// To the left, or logically to the right if `bits` is negative.
  virtual void shift(const Ring& ring, std::byte* result, const std::byte* x, int bits,
                     std::int64_t count) const = 0;
  /// Makes any words into elements of the ring.
  virtual void reduce(const Ring& ring, std::byte* words, std::int64_t count) const = 0;
  /// Uniform elements.
  virtual void draw(const Ring& ring, std::byte* result, std::int64_t count,
                    const RandomBytes& random) const = 0;
  virtual void sum(const Ring& ring, std::byte* result, const std::byte* x,
                   std::int64_t count) const = 0;
  /// `result += x · y`, on this thread. `x` has at most `block_rows` rows.
  virtual void multiply_block(const Ring& ring, const Matrix& result, const Matrix& x,
                              const Matrix& y) const = 0;

  static constexpr std::int64_t block_rows = 128;
  /// Up to so many rows of `x` are multiplied by `y` where that lies.
  static constexpr std::int64_t few_rows = 2;

 protected:
  ~Kernels() = default;
};

const Kernels& kernels_for(const Ring& ring);

/// True if its elements are the low bits of a built-in unsigned type.
inline bool has_plain_words(const Ring& ring) {
  return ring.kind() == Ring::Kind::power_of_two && ring.word_size() <= 16;
}

/// A `BitField` between rings that have plain words.
struct Slicing {
  const Ring &from, &to;
  __uint128_t before;
  int first;
  __uint128_t after;
};
void slice_words(const Slicing& slicing, std::byte* result, const std::byte* x, std::int64_t count);

/// The instruction sets that this build has kernels for and this CPU runs, best first.
std::vector<std::string> instruction_sets();

/// For tests and benchmarks: uses one of `instruction_sets()`, or the best again if `name` is
/// empty.
void use_instruction_set(const std::string& name);

}  // namespace tercet::ring
