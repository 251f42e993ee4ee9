#include "ring/bilinear.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "base/tally.h"
#include "base/threads.h"
#include "base/window.h"
#include "ring/arithmetic.h"
#include "ring/kernels.h"

// One blocked matrix product serves convolution too: it reads a matrix through a table of row
// offsets and one of column offsets, so patches are packed straight from the image. One or two rows
// multiply a matrix where it lies. Winograd's inner product halves the multiplications of 64-bit
// and 128-bit words. With AVX2 or AVX-512, numbers of 65 to 512 bits are cut into 26-bit digits,
// whose products are summed in vector lanes.

namespace tercet::ring {
namespace {

using Offsets = std::vector<std::int64_t>;

/// The offset of every position in a grid, in row-major order.
Offsets grid(const Shape& sizes, const Shape& strides) {
  Offsets offsets{0};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    Offsets finer(offsets.size() * sizes[axis]);
    auto next = finer.begin();
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < sizes[axis]; ++i) *next++ = offset + i * strides[axis];
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Offsets line(std::int64_t size, std::int64_t stride) { return grid({size}, {stride}); }

/// Equally shaped matrices in one tensor.
struct Stack {
  const RingTensor& tensor;
  Offsets starts, rows, columns;

  Matrix operator[](std::int64_t index) const {
    return {tensor.data() + starts[index] * tensor.ring().word_size(), rows, columns};
  }
};

/// `result += x · y` for each matrix of the stacks, in independent blocks of the result.
void multiply_stacks(const Stack& result, const Stack& x, const Stack& y) {
  // Few rows are bound by reading y, which is quickest in long runs.
  const std::int64_t block_columns = std::ssize(result.rows) <= Kernels::few_rows ? 1024 : 256;
  constexpr std::int64_t worth_a_thread = 1 << 20;  // multiplications
  const Ring& ring = result.tensor.ring();
  const Kernels& kernels = kernels_for(ring);
  const std::vector<Tile> down = tiles_of(std::ssize(result.rows), Kernels::block_rows);
  const std::vector<Tile> across = tiles_of(std::ssize(result.columns), block_columns);
  const std::int64_t blocks = std::ssize(down) * std::ssize(across);

  const auto multiply = [&](std::int64_t task) {
    Matrix c = result[task / blocks];
    Matrix a = x[task / blocks];
    Matrix b = y[task / blocks];
    const Tile rows = down[task % blocks % down.size()];
    const Tile columns = across[task % blocks / down.size()];
    c.rows = c.rows.subspan(rows.start, rows.count);
    a.rows = a.rows.subspan(rows.start, rows.count);
    c.columns = c.columns.subspan(columns.start, columns.count);
    b.columns = b.columns.subspan(columns.start, columns.count);
    kernels.multiply_block(ring, c, a, b);
  };
  const std::int64_t tasks = std::ssize(result.starts) * blocks;
  if (result.tensor.size() >= worth_a_thread / std::ssize(x.columns)) {
    return parallel_for(tasks, multiply);
  }
  for (std::int64_t task = 0; task < tasks; ++task) multiply(task);
}

Shape leading(const Shape& shape) { return {shape.begin(), shape.end() - 2}; }

/// The matrices of `tensor`, broadcast to the leading axes `stack`.
Stack stack_of(const RingTensor& tensor, const Shape& stack, bool is_transposed) {
  const Shape& shape = tensor.shape();
  const Shape own_strides = strides_of(shape);
  Shape strides(stack.size(), 0);
  for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) {
    if (shape[axis] != 1) strides[stack.size() + 2 - shape.size() + axis] = own_strides[axis];
  }
  Offsets rows = line(shape.end()[-2], shape.back()), columns = line(shape.back(), 1);
  if (is_transposed) rows.swap(columns);
  return {tensor, grid(stack, strides), std::move(rows), std::move(columns)};
}

void add_matmul(const RingTensor& result, const RingTensor& x, const RingTensor& y,
                Bilinear::Transposed transposed) {
  if (y.shape().size() == 2 && x.shape().size() > 2 && !transposed.left) {  // one tall matrix
    const std::int64_t rows = x.size() / x.shape().back();
    return add_matmul(result.reshape({rows, result.shape().back()}),
                      x.reshape({rows, x.shape().back()}), y, transposed);
  }
  const Shape stack = leading(result.shape());
  multiply_stacks(stack_of(result, stack, false), stack_of(x, stack, transposed.left),
                  stack_of(y, stack, transposed.right));
}

RingTensor padded(const RingTensor& x, const Window& window) {
  Shape before = window.pads_before;
  Shape after = window.pads_after;
  before.insert(before.begin(), 2, 0);
  after.insert(after.begin(), 2, 0);
  const Gather padding = Gather(x.shape()).pad(before, after);
  return padding.shape() == x.shape() ? x : gather(x, padding);
}

/// For each group, the filters times the image's patches, which are read where they lie.
void add_convolution(const RingTensor& result, const RingTensor& x, const RingTensor& weights,
                     const Window& window, std::int64_t groups) {
  const RingTensor image = padded(x, window);
  const Shape strides = strides_of(image.shape());
  const Shape& out = result.shape();
  const std::int64_t filters = out[1] / groups;
  const std::int64_t depth = weights.size() / out[1];
  const std::int64_t area = strides_of(out)[1];

  const Shape taps(weights.shape().begin() + 1, weights.shape().end());
  Shape tap_strides{strides[1]};
  Shape places{out[0]};
  Shape place_strides{strides[0]};
  for (std::size_t axis = 2; axis < out.size(); ++axis) {
    tap_strides.push_back(strides[axis] * window.dilations[axis - 2]);
    places.push_back(out[axis]);
    place_strides.push_back(strides[axis] * window.strides[axis - 2]);
  }
  multiply_stacks({result, line(groups, filters * area), line(filters, area),
                   grid({out[0], area}, {out[1] * area, 1})},
                  {weights, line(groups, filters * depth), line(filters, depth), line(depth, 1)},
                  {image, line(groups, taps[0] * strides[1]), grid(taps, tap_strides),
                   grid(places, place_strides)});
}

}  // namespace

Bilinear Bilinear::matmul(Transposed transposed) {
  Bilinear result(Kind::matmul);
  result.transposed_ = transposed;
  return result;
}

Bilinear Bilinear::convolution(Window window, std::int64_t groups) {
  Bilinear result(Kind::convolution);
  result.window_ = std::move(window);
  result.groups_ = groups;
  return result;
}

Shape Bilinear::shape(const Shape& x, const Shape& y) const {
  if (kind_ == Kind::elementwise) return broadcast_shapes(x, y).value();
  if (kind_ == Kind::matmul) {
    ensure(terms(x, y) == y.end()[transposed_.right ? -1 : -2],
           "matrices differ in their inner size");
    Shape shape = broadcast_shapes(leading(x), leading(y)).value();
    shape.insert(shape.end(),
                 {x.end()[transposed_.left ? -1 : -2], y.end()[transposed_.right ? -2 : -1]});
    return shape;
  }
  ensure(x[1] == y[1] * groups_, "an image and its filters differ in channels");
  Shape shape{x[0], y[0]};
  for (std::size_t axis = 2; axis < x.size(); ++axis) {
    shape.push_back(Slide(window_, axis - 2, x[axis], y[axis]).places());
  }
  return shape;
}

std::int64_t Bilinear::terms(const Shape& x, const Shape& y) const {
  if (kind_ == Kind::convolution) return strides_of(y)[0];
  return kind_ == Kind::matmul ? x.end()[transposed_.left ? -2 : -1] : 1;
}

std::optional<Gather> Bilinear::runs_as_rows(const Shape& operand, Side side) const {
  if (kind_ == Kind::convolution && side == Side::left) return std::nullopt;
  Shape axes = line(std::ssize(operand), 1);
  if (kind_ == Kind::matmul && (side == Side::left ? transposed_.left : !transposed_.right))
    std::swap(axes.end()[-2], axes.back());
  return Gather(operand).transpose(axes);
}

RingTensor Bilinear::sum_runs(const RingTensor& operand, Side side, const Shape& other) const {
  if (kind_ == Kind::elementwise) return operand;
  const Shape& shape = operand.shape();
  if (kind_ == Kind::matmul) {
    const std::int64_t stack = element_count(leading(shape)), rows = shape.end()[-2];
    const bool along_rows = side == Side::left ? !transposed_.left : transposed_.right;
    return sum_middle(operand.reshape(along_rows ? Shape{stack * rows, shape.back(), 1}
                                                 : Shape{stack, rows, shape.back()}));
  }
  if (side == Side::right) return sum_middle(operand.reshape({shape[0], strides_of(shape)[0], 1}));
  Shape filters = other;
  filters[0] = groups_;
  const Ring& ring = operand.ring();
  return (*this)(operand, RingTensor::zeros(ring, filters) + scalar(ring, 1));
}

RingTensor Bilinear::operator()(const RingTensor& x, const RingTensor& y) const {
  if (kind_ == Kind::elementwise) return x * y;
  if (x.is_blank() || y.is_blank()) return RingTensor::blank(x.ring(), shape(x.shape(), y.shape()));
  RingTensor result = RingTensor::zeros(x.ring(), shape(x.shape(), y.shape()));
  add_to(result, x, y);
  return result;
}

void Bilinear::add_to(const RingTensor& target, const RingTensor& x, const RingTensor& y) const {
  if (kind_ == Kind::elementwise) return add_product_to(target, x, y);
  if (target.is_blank() || x.size() == 0 || y.size() == 0) return;
  ensure(!x.is_blank() && !y.is_blank(), "an operand is blank");
  ensure(x.ring() == target.ring() && y.ring() == target.ring(), "operands differ in ring");
  ensure(target.shape() == shape(x.shape(), y.shape()), "a product does not fit its target");
  tally.multiply_adds += target.size() * terms(x.shape(), y.shape());
  if (kind_ == Kind::matmul) return add_matmul(target, x, y, transposed_);
  add_convolution(target, x, y, window_, groups_);
}

}  // namespace tercet::ring
