#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/gather.h"
#include "ring/ring.h"
#include "tercet/shape.h"

namespace tercet::ring {

/// A run of elements in row-major order.
struct Tile {
  std::int64_t start;
  std::int64_t count;
};

/// Small enough that a protocol step's temporaries stay in the second-level cache.
constexpr std::int64_t tile_size = 8192;

std::vector<Tile> tiles_of(std::int64_t count, std::int64_t size = tile_size);

/// Ring elements in row-major order. Copies and views share memory, so only whoever made a tensor
/// writes to it, before passing it on.
///
/// A blank tensor has a shape and no data. It stands for a value that this role does not have, and
/// whatever is computed from it is blank, so that all roles can run the same code.
class RingTensor {
 public:
  RingTensor() : RingTensor(blank(Ring::bits(64), {0})) {}
  /// Uninitialised.
  RingTensor(const Ring& ring, Shape shape);
  RingTensor(const Ring& ring, Shape shape, Buffer words);
  static RingTensor zeros(const Ring& ring, Shape shape);
  static RingTensor blank(const Ring& ring, Shape shape);
  /// Uninitialised if `present`, and otherwise blank.
  static RingTensor blank_unless(bool present, const Ring& ring, Shape shape);

  const Ring& ring() const { return ring_; }
  const Shape& shape() const { return shape_; }
  std::int64_t size() const { return size_; }
  bool is_blank() const { return blank_; }

  const Buffer& buffer() const { return words_; }
  std::byte* data() const { return words_.data(); }
  template <class Word>
  std::span<Word> words() const {
    return {reinterpret_cast<Word*>(data()), words_.size() / sizeof(Word)};
  }

  RingTensor reshape(Shape shape) const;
  /// A flat view.
  RingTensor operator[](Tile tile) const;
  /// A view of part of the first axis.
  RingTensor rows(std::int64_t start, std::int64_t count) const;

  /// Overwrites `tile`. Does nothing to a blank tensor.
  void write(Tile tile, const RingTensor& values);

 private:
  struct Blank {};
  RingTensor(Blank, const Ring& ring, Shape shape);

  Ring ring_;
  Shape shape_;
  std::int64_t size_;
  Buffer words_;
  bool blank_ = false;
};

RingTensor gather(const RingTensor& x, const Gather& gather);
RingTensor concatenate(std::span<const RingTensor> parts, std::size_t axis);

}  // namespace tercet::ring
