#include "onnx/fold/axes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

using Combine = Value(const Value&, const Value&);

Dims reduced(Dims dims, Axes axes, KeepDims keep) {
  std::ranges::sort(axes, std::greater());
  for (const std::int64_t axis : axes) {
    dims[axis] = 1;
    if (keep == KeepDims::no) dims.erase(dims.begin() + axis);
  }
  return dims;
}

Dim count_over(const Value& x, const Axes& axes) {
  Dims sizes;
  for (const std::int64_t axis : axes) sizes.push_back(x.dims()[axis]);
  return product(sizes);
}

/// So that the owner rounds only the result.
Value widened(const Value& x) { return x.known() && is_real(x) ? cast(x, DType::float64) : x; }

/// Combines halves until one element is left of each axis.
Value reduce_by_halves(const Value& x, const Axes& axes, KeepDims keep, Combine* combine) {
  Value rest = widened(x);
  for (const std::int64_t axis : axes) {
    for (std::int64_t size = fixed(x.dims()[axis]); size > 1; size -= size / 2) {
      const std::int64_t half = size / 2;
      const Value pairs = combine(cut(rest, axis, 0, half), cut(rest, axis, half, half));
      rest = size % 2 == 0 ? pairs : concatenate({pairs, cut(rest, axis, size - 1, 1)}, axis);
    }
  }
  return cast(reshape(rest, reduced(x.dims(), axes, keep)), x.dtype());
}

Value filled(const Value& x, const Axes& axes, KeepDims keep, double value) {
  return broadcast_to(number(value, x.dtype()), reduced(x.dims(), axes, keep));
}

Value extreme(const Value& x, const Axes& axes, KeepDims keep, Order order) {
  if (axes.empty()) return x;
  const bool largest = order == Order::descending;
  const bool is_empty = count_over(x, axes) == 0;
  if (x.dtype() == DType::boolean) {
    if (is_empty) return filled(x, axes, keep, largest ? 0 : 1);
    const Value count = sum(cast(largest ? x : logical_not(x), DType::int64), axes, keep);
    const Value none = less(count, number(1, DType::int64));
    return largest ? logical_not(none) : none;
  }
  if (is_empty) {
    require(product(reduced(x.dims(), axes, keep)) == 0,
            "over an empty axis its result is infinite, which fixed point cannot hold");
    return filled(x, axes, keep, 0);
  }
  if (!x.known()) return (largest ? tercet::max : tercet::min)(x.tensor(), axes, keep);
  return largest ? reduce_by_halves(x, axes, keep, maximum)
                 : reduce_by_halves(x, axes, keep, minimum);
}

/// Sorts `values`, of that shape, along `axis`. Gives the position on it that each came from.
template <class T>
std::vector<std::int64_t> sort_lanes(std::vector<T>& values, const Shape& shape, std::int64_t axis,
                                     Order order) {
  const std::vector<T> given = values;
  const std::int64_t size = shape[axis];
  const std::int64_t stride = strides_of(shape)[axis];
  std::vector<std::int64_t> positions(values.size());
  std::vector<std::int64_t> lane(values.empty() ? 0 : size);
  for (std::int64_t start = 0; start < std::ssize(values); ++start) {
    if (start / stride % size != 0) continue;
    const auto at = [&](std::int64_t position) { return given[start + position * stride]; };
    std::iota(lane.begin(), lane.end(), 0);
    std::ranges::stable_sort(lane, [&](std::int64_t a, std::int64_t b) {
      return order == Order::ascending ? at(a) < at(b) : at(b) < at(a);
    });
    for (std::int64_t i = 0; i < size; ++i) {
      values[start + i * stride] = at(lane[i]);
      positions[start + i * stride] = lane[i];
    }
  }
  return positions;
}

template <class T>
Values sorted(const Value& x, std::vector<T> values, std::int64_t axis, Order order) {
  require(std::ranges::none_of(values, [](T value) { return std::isnan(value); }),
          "it cannot put a NaN in order");
  const Shape shape = fixed(x.dims());
  const Array positions(shape, sort_lanes(values, shape, axis, order));
  return {Value(Known{Array(shape, values).astype(x.dtype()), x.secret()}),
          Value(Known{positions, x.secret()})};
}

/// x less its maximum along the axis.
Value lowered(const Value& x, std::int64_t axis) {
  const Value wide = widened(x);
  return subtract(wide, max(wide, {axis}, KeepDims::yes));
}

}  // namespace

Value sum(const Value& x, const Axes& axes, KeepDims keep) {
  if (axes.empty()) return x;
  if (!x.known()) return tercet::sum(x.tensor(), axes, keep);
  return count_over(x, axes) == 0 ? filled(x, axes, keep, 0) : reduce_by_halves(x, axes, keep, add);
}

Value mean(const Value& x, const Axes& axes, KeepDims keep) {
  if (axes.empty()) return x;
  if (!x.known() && is_real(x)) return tercet::mean(x.tensor(), axes, keep);
  const Value count = Value::of_sizes({}, {count_over(x, axes)});
  const Value wide = is_real(x) ? widened(x) : cast(x, DType::int64);
  return cast(divide(sum(wide, axes, keep), count), x.dtype());
}

Value product(const Value& x, const Axes& axes, KeepDims keep) {
  if (count_over(x, axes) == 0) return filled(x, axes, keep, 1);
  return reduce_by_halves(x, axes, keep, multiply);
}

Value max(const Value& x, const Axes& axes, KeepDims keep) {
  return extreme(x, axes, keep, Order::descending);
}

Value min(const Value& x, const Axes& axes, KeepDims keep) {
  return extreme(x, axes, keep, Order::ascending);
}

Value cumsum(const Value& x, std::int64_t axis) {
  if (!x.known()) return tercet::cumsum(x.tensor(), axis);
  const std::int64_t size = fixed(x.dims()[axis]);
  Value sums = widened(x);
  for (std::int64_t done = 1; done < size; done *= 2) {
    const Value later = add(cut(sums, axis, done, size - done), cut(sums, axis, 0, size - done));
    sums = concatenate({cut(sums, axis, 0, done), later}, axis);
  }
  return cast(sums, x.dtype());
}

Value softmax(const Value& x, std::int64_t axis) {
  if (product(x.dims()) == 0) return x;
  if (!x.known()) return tercet::softmax(x.tensor(), axis);
  const Value powers = exp(lowered(x, axis));
  return cast(divide(powers, sum(powers, {axis}, KeepDims::yes)), x.dtype());
}

Value log_softmax(const Value& x, std::int64_t axis) {
  if (product(x.dims()) == 0) return x;
  if (!x.known()) return tercet::log_softmax(x.tensor(), axis);
  const Value shifted = lowered(x, axis);
  return cast(subtract(shifted, log(sum(exp(shifted), {axis}, KeepDims::yes))), x.dtype());
}

Values top_k(const Value& x, std::int64_t count, std::int64_t axis, Order order) {
  const std::int64_t size = fixed(x.dims()[axis]);
  require(count >= 0 && count <= size, "it cannot take {} of the {} elements of axis {}", count,
          size, axis);
  if (!x.known()) {
    const TopK top = tercet::top_k(x.tensor(), count, axis, order);
    return {top.values, top.indices};
  }
  const Values all = is_real(x) ? sorted(x, x.known()->array.to_vector<double>(), axis, order)
                                : sorted(x, fixed(x.sizes()), axis, order);
  return {cut(all[0], axis, 0, count), cut(all[1], axis, 0, count)};
}

Value index_of_extreme(const Value& x, std::int64_t axis, Order order, KeepDims keep, Ties ties) {
  if (!x.known())
    return (order == Order::descending ? argmax : argmin)(x.tensor(), axis, keep, ties);
  Value index = top_k(ties == Ties::last ? flip(x, axis) : x, 1, axis, order)[1];
  if (ties == Ties::last) index = subtract(Value::of_sizes({}, {minus(x.dims()[axis], 1)}), index);
  return reshape(index, reduced(x.dims(), {axis}, keep));
}

Value flip(const Value& x, std::int64_t axis) {
  const std::int64_t size = fixed(x.dims()[axis]);
  return size < 2 ? x : cut(x, axis, size - 1, size, -1);
}

}  // namespace tercet::onnx
