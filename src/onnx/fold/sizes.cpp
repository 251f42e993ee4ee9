#include "onnx/fold/sizes.h"

#include <numeric>

#include "base/require.h"
#include "onnx/import/value.h"

namespace tercet::onnx {
namespace {

Dim make_dim(std::int64_t factor, bool batched) { return batched ? Dim::batch(factor) : factor; }

void require_no_overflow(bool overflowed) { require(!overflowed, "an integer overflows 64 bits"); }

}  // namespace

Dim plus(Dim x, Dim y) {
  if (x.batched() != y.batched() && x != 0 && y != 0) {
    refuse_open_batch("adding a number to the batch size");
  }
  std::int64_t factor = 0;
  require_no_overflow(__builtin_add_overflow(x.factor(), y.factor(), &factor));
  return make_dim(factor, x.batched() || y.batched());
}

Dim minus(Dim x, Dim y) { return plus(x, times(y, -1)); }

Dim times(Dim x, Dim y) {
  if (x.batched() && y.batched()) refuse_open_batch("squaring the batch size");
  std::int64_t factor = 0;
  require_no_overflow(__builtin_mul_overflow(x.factor(), y.factor(), &factor));
  return make_dim(factor, x.batched() || y.batched());
}

Dim quotient(Dim x, Dim y) {
  if (y.factor() == 0) refuse("it divides by zero");
  if (y == -1) return times(x, -1);
  if (!x.batched() && !y.batched()) return x.factor() / y.factor();
  if (!x.batched() || y.factor() < 0 || x.factor() % y.factor() != 0) {
    refuse_open_batch("this division");
  }
  return make_dim(x.factor() / y.factor(), !y.batched());
}

Dim equals(Dim x, Dim y) {
  if (x.batched() == y.batched()) return x == y ? 1 : 0;
  // A multiple of the batch size has the sign of its factor, and may be any such number.
  if ((x.factor() < 0) == (y.factor() < 0)) refuse_open_batch("comparing the batch size");
  return 0;
}

Dim product(std::span<const Dim> sizes) {
  Dim result = 1;
  for (const Dim& size : sizes) result = times(result, size);
  return result;
}

std::int64_t fixed(Dim size) {
  if (size.batched()) refuse_open_batch("this use of the batch axis");
  return size.factor();
}

Shape fixed(const Dims& sizes) {
  Shape shape;
  for (const Dim& size : sizes) shape.push_back(fixed(size));
  return shape;
}

std::vector<std::int64_t> axes_between(std::int64_t first, std::int64_t stop) {
  std::vector<std::int64_t> axes(stop - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

std::int64_t resolve_axis(std::int64_t axis, std::int64_t rank) {
  require(axis >= -rank && axis < rank, "there is no axis {} in a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

std::vector<std::int64_t> resolve_axes(std::vector<std::int64_t> axes, std::int64_t rank) {
  std::vector<bool> seen(rank);
  for (std::int64_t& axis : axes) {
    axis = resolve_axis(axis, rank);
    require(!seen[axis], "the axis {} is named twice", axis);
    seen[axis] = true;
  }
  return axes;
}

}  // namespace tercet::onnx
