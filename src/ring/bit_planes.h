#pragma once

#include <cstdint>

#include "ring/ring_tensor.h"

// Bit-sliced tensors. A plane holds one bit of each of `count` elements in `plane_words(count)`
// packed words: element i is bit i / words of word i % words. In that order, slicing moves whole
// vectors and never shuffles lanes. Planes are the rows of a tensor in `Ring::packed_bits()`.

namespace tercet::ring {

constexpr std::int64_t plane_words(std::int64_t count) { return (count + 63) / 64; }

/// The low `bits` bits of every element, least significant plane first. Spare positions are zero.
RingTensor to_planes(const RingTensor& x, int bits);
/// One bit of every element, as [1, words].
RingTensor to_plane(const RingTensor& x, int bit);
/// The first `count` bits of a plane, each as the element 0 or 1 of `ring`.
RingTensor from_plane(const RingTensor& plane, const Ring& ring, std::int64_t count);

// In these, x is flat and has an element for each bit. The last two also take a single number.
// They overwrite `target` unless it is blank, and their time does not depend on the bits.

/// x where the plane has a 1, and zero elsewhere.
RingTensor times_plane(const RingTensor& plane, const RingTensor& x);
/// `target` + x where the plane has a 1.
void add_where(const RingTensor& target, const RingTensor& plane, const RingTensor& x);
/// x - `target` where the plane has a 1.
void reflect_where(const RingTensor& target, const RingTensor& plane, const RingTensor& x);

/// `table` times the matrix of the first `count` bits of `planes`: [rows, count]. The table has a
/// column for each plane, at most 2^16, and is in a power-of-two ring.
RingTensor weighted_sums(const RingTensor& table, const RingTensor& planes, std::int64_t count);

/// Gates on whole planes of one length. A result may overwrite an operand.
class Gates {
 public:
  using Plane = std::uint64_t*;
  using In = const std::uint64_t*;

  explicit Gates(std::int64_t words);

  /// The start of one row of `planes`.
  Plane at(const RingTensor& planes, std::int64_t row) const {
    return planes.words<std::uint64_t>().data() + row * words_;
  }

  void fill(Plane result, bool bit) const;
  void copy(Plane result, In x) const;
  void both(Plane result, In x, In y) const { loops_.both(result, x, y, words_); }
  void either(Plane result, In x, In y) const { loops_.either(result, x, y, words_); }
  void differ(Plane result, In x, In y) const { loops_.differ(result, x, y, words_); }
  /// x ^ (y & z)
  void differ_both(Plane result, In x, In y, In z) const {
    loops_.differ_both(result, x, y, z, words_);
  }
  /// bit ? one : zero
  void choose(Plane result, In bit, In zero, In one) const {
    loops_.choose(result, bit, zero, one, words_);
  }

  enum class Change { set, add, reflect };
  struct Loops {
    void (*both)(Plane, In, In, std::int64_t);
    void (*either)(Plane, In, In, std::int64_t);
    void (*differ)(Plane, In, In, std::int64_t);
    void (*differ_both)(Plane, In, In, In, std::int64_t);
    void (*choose)(Plane, In, In, In, std::int64_t);
    void (*transpose)(Plane, int, std::int64_t);
    void (*slice_halves)(Plane, const std::uint32_t*, std::int64_t);
    void (*collect)(Plane, In, int, std::int64_t);
    void (*collect_halves)(Plane, const std::uint32_t*, int, std::int64_t);
    void (*change_where)(Change, const RingTensor&, In, const RingTensor&);
    void (*weigh)(Plane, In, std::int64_t, In, std::int64_t, std::int64_t);
  };

 private:
  const Loops& loops_;
  std::int64_t words_;
};

}  // namespace tercet::ring
