#pragma once

#include <cstdint>
#include <optional>

#include "ring/ring_tensor.h"
#include "tercet/operations.h"

namespace tercet::ring {

/// An operation that is linear in each of its two operands. One protocol routine serves them all.
class Bilinear {
 public:
  /// With broadcasting.
  static Bilinear elementwise() { return Bilinear(Kind::elementwise); }
  /// Which operands of a matrix product are read with their last two axes swapped.
  struct Transposed {
    bool left, right;
  };
  /// Of the last two axes; the others broadcast.
  static Bilinear matmul(Transposed transposed = {});
  /// Of [batch, channels, ...] with [filters, channels / groups, ...]. `window` is filled in.
  static Bilinear convolution(Window window, std::int64_t groups);

  bool is_elementwise() const { return kind_ == Kind::elementwise; }
  Shape shape(const Shape& x, const Shape& y) const;
  /// How many products are summed for one element of the result.
  std::int64_t terms(const Shape& x, const Shape& y) const;

  enum class Side { left, right };
  /// True if the elements of a right operand that go into one of the result are neighbours.
  bool has_contiguous_runs() const { return kind_ != Kind::matmul || transposed_.right; }
  /// Each of those runs as a row, unless they overlap, as the patches of an image do.
  std::optional<Gather> runs_as_rows(const Shape& operand, Side side) const;
  /// For each run of `operand`'s elements that goes into one element of the result, their sum.
  /// `other` is the shape of the other operand.
  RingTensor sum_runs(const RingTensor& operand, Side side, const Shape& other) const;

  RingTensor operator()(const RingTensor& x, const RingTensor& y) const;
  /// Overwrites `target`, which nobody else may be using, and does nothing to a blank one.
  void add_to(const RingTensor& target, const RingTensor& x, const RingTensor& y) const;

 private:
  enum class Kind { elementwise, matmul, convolution };
  explicit Bilinear(Kind kind) : kind_(kind) {}

  Kind kind_;
  Transposed transposed_ = {};
  Window window_;
  std::int64_t groups_ = 1;
};

}  // namespace tercet::ring
