#include "kernels/algebra.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/require.h"
#include "trace.h"

namespace tercet::backend {
namespace {

/// Beyond this many rows for one place, running sums are cheaper than a pass for each.
constexpr std::size_t most_passes = 4;

}  // namespace

std::int64_t count_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::string text_of(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Shape counting(std::int64_t count) {
  Shape numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Axes inverse(const Axes& order) {
  Axes back(order.size());
  for (std::int64_t i = 0; i < std::ssize(order); ++i) back[order[i]] = i;
  return back;
}

std::int64_t axis_of(std::int64_t axis, std::size_t rank) {
  const auto count = std::max<std::int64_t>(static_cast<std::int64_t>(rank), 1);
  require(axis >= -count && axis < count, "a tensor with {} axes has no axis {}", rank, axis);
  return axis < 0 ? axis + count : axis;
}

Axes all_but_channels(const Tensor& x) {
  Axes axes = counting(x.rank());
  axes.erase(axes.begin() + 1);
  return axes;
}

bool is_floating(const Tensor& x) { return x.dtype() >= DType::float16; }

bool is_infinite(double value) { return std::abs(value) >= std::numeric_limits<float>::max(); }

Tensor number(double value) { return constant(Array::scalar(value)); }

Tensor zero(DType dtype) { return constant(Array::scalar(0).astype(dtype)); }

Tensor widened(const Tensor& x) { return is_floating(x) ? x : astype(x, DType::int64); }

double unit_of(const Tensor& x) { return std::ldexp(1, -frac_bits_of(x)); }

void expect_small_values(const Tensor& x) {
  if (std::optional<Session> session = Session::of(x)) session->ask_for_precision(32);
}

Tensor reshaped(const Tensor& x, const Shape& shape) {
  return reshape(x, {shape.begin(), shape.end()});
}

Tensor expanded(const Tensor& x, const Shape& shape) {
  return broadcast_to(x, Dims(shape.begin(), shape.end()));
}

Tensor permuted(const Tensor& x, const Axes& order) {
  return std::ranges::is_sorted(order) ? x : transpose(x, order);
}

Tensor moved_axis(const Tensor& x, std::int64_t from, std::int64_t to) {
  Axes order = counting(x.rank());
  from = axis_of(from, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + axis_of(to, x.rank()), from);
  return permuted(x, order);
}

Tensor unsqueezed(const Tensor& x, std::int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis_of(axis, x.rank() + 1), 1);
  return reshaped(x, shape);
}

Tensor along(const Tensor& vector, std::int64_t axis, std::size_t rank) {
  Shape shape(rank, 1);
  shape.at(axis) = -1;
  return reshaped(vector, shape);
}

Tensor pad_axis(const Tensor& x, std::int64_t axis, std::int64_t before, std::int64_t after) {
  Shape befores(x.rank()), afters(x.rank());
  befores[axis] = std::max<std::int64_t>(before, 0);
  afters[axis] = std::max<std::int64_t>(after, 0);
  const Tensor padded = before > 0 || after > 0 ? pad(x, befores, afters) : x;
  return slice(padded, axis, befores[axis] - before, padded.shape()[axis] + after - afters[axis]);
}

Tensor flipped(const Tensor& x, std::int64_t axis) { return slice(x, axis, -1, INT64_MIN / 2, -1); }

Tensor piece(const Tensor& x, std::int64_t index, std::int64_t size) {
  return slice(x, -1, index * size, (index + 1) * size);
}

Tensor masked(const Tensor& mask, const Tensor& x) { return where(mask, x, zero(x.dtype())); }

Tensor truncated(const Tensor& x) {
  // A mean truncates its terms first, and that of one term does nothing else.
  return is_floating(x) ? mean(unsqueezed(x, 0), {0}) : x;
}

Tensor plus_in_type(const Tensor& x, const Tensor& y) { return cast(x + y, x.dtype()); }

Tensor scaled(const Tensor& x, double factor) { return factor == 1 ? x : x * factor; }

Tensor take_rows(const Tensor& x, std::int64_t axis, const Shape& indices) {
  return take(x, Array({std::ssize(indices)}, indices), axis);
}

Tensor add_rows(const Tensor& x, std::int64_t axis, const Shape& indices, std::int64_t size) {
  // With a row of zeros in front, row i of `x` is row i + 1.
  std::vector<Shape> sources(size);
  std::size_t most = 1;
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    require(indices[i] >= -size && indices[i] < size, "the index {} is outside an axis of size {}",
            indices[i], size);
    Shape& rows = sources[indices[i] < 0 ? indices[i] + size : indices[i]];
    rows.push_back(i + 1);
    most = std::max(most, rows.size());
  }
  const Tensor rows = pad_axis(x, axis, 1, 0);
  if (most > most_passes) {
    Shape order{0}, ends{0};
    for (const Shape& own : sources) {
      order.insert(order.end(), own.begin(), own.end());
      ends.push_back(std::ssize(order) - 1);
    }
    const Tensor sums = take_rows(cumsum(take_rows(rows, axis, order), axis), axis, ends);
    return slice(sums, axis, 1) - slice(sums, axis, 0, -1);
  }
  std::optional<Tensor> total;
  for (std::size_t pass = 0; pass < most; ++pass) {
    Shape picks(size);
    std::ranges::transform(sources, picks.begin(),
                           [&](const Shape& own) { return pass < own.size() ? own[pass] : 0; });
    total = total ? *total + take_rows(rows, axis, picks) : take_rows(rows, axis, picks);
  }
  return *total;
}

Tensor add_rows(const Tensor& x, std::int64_t axis, const Tensor& indices, std::int64_t size) {
  const Tensor in_front = moved_axis(x, axis, 0);
  Shape shape = in_front.shape();
  const Tensor sums = matmul(transpose(astype(one_hot(indices, size), x.dtype())),
                             reshape(in_front, {shape[0], -1}));
  shape[0] = size;
  return moved_axis(reshaped(sums, shape), 0, axis);
}

}  // namespace tercet::backend
