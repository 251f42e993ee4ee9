#include "layout.h"

#include <algorithm>
#include <span>

#include "base/require.h"
#include "kernels/algebra.h"

namespace tercet::backend {
namespace {

struct Axis {
  std::int64_t index, size, stride;
};
using Order = std::span<const Axis>;

/// The axes that move through the storage, from the longest stride down.
std::vector<Axis> moving_axes(const Layout& layout) {
  std::vector<Axis> axes;
  for (std::int64_t i = 0; i < std::ssize(layout.sizes); ++i) {
    if (layout.sizes[i] > 1 && layout.strides[i] != 0)
      axes.push_back({i, layout.sizes[i], layout.strides[i]});
  }
  std::ranges::stable_sort(axes, std::greater(), &Axis::stride);
  return axes;
}

/// True if one step along each axis passes all that the later ones reach.
bool is_nested(Order axes) {
  std::int64_t reach = 1;
  for (std::size_t i = axes.size(); i-- > 0;) {
    if (axes[i].stride < reach) return false;
    reach += (axes[i].size - 1) * axes[i].stride;
  }
  return true;
}

Shape sizes_of(Order axes) {
  Shape sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), &Axis::size);
  return sizes;
}

/// The layout's axes in the order of the storage. Those that do not move keep their places.
Axes storage_order(const Layout& layout, Order axes) {
  Axes order = counting(std::ssize(layout.sizes));
  auto next = axes.begin();
  for (std::int64_t& axis : order) {
    if (std::ranges::count(axes, axis, &Axis::index) > 0) axis = next++->index;
  }
  return order;
}

/// Cuts the last axis of `x`, from `offset` on, into the rows of `axis`.
Tensor rows_of(const Tensor& x, std::int64_t offset, const Axis& axis) {
  const std::int64_t length = axis.size * axis.stride;
  Tensor part = slice(x, -1, offset, offset + length);
  Shape shape = part.shape();
  part = pad_axis(part, x.rank() - 1, 0, length - shape.back());
  shape.back() = axis.size;
  shape.push_back(axis.stride);
  return reshaped(part, shape);
}

/// The reverse of taking `rows_of` for all `axes`, and then the first element of each row.
Tensor put(const Tensor& x, std::int64_t offset, Order axes, const Tensor& values) {
  Shape shape = x.shape();
  const std::int64_t length = shape.back();
  shape.back() = axes.empty() ? 1 : axes[0].size * axes[0].stride;
  const Tensor middle = reshaped(
      axes.empty() ? values : put(rows_of(x, offset, axes[0]), 0, axes.subspan(1), values), shape);
  std::vector<Tensor> parts{slice(middle, -1, 0, length - offset)};
  if (offset > 0) parts.insert(parts.begin(), slice(x, -1, 0, offset));
  if (offset + shape.back() < length) parts.push_back(slice(x, -1, offset + shape.back()));
  return parts.size() == 1 ? parts[0] : concatenate(parts, -1);
}

/// Joins neighbours that are one run, so that a slice of rows is one slice.
std::vector<Axis> merged(Order axes) {
  std::vector<Axis> runs;
  for (const Axis& axis : axes) {
    if (!runs.empty() && runs.back().stride == axis.size * axis.stride) {
      runs.back() = {0, runs.back().size * axis.size, axis.stride};
    } else {
      runs.push_back(axis);
    }
  }
  return runs;
}

Tensor pick(const Tensor& all, std::int64_t offset, Order axes) {
  Tensor x = reshape(all, {-1});
  if (is_nested(axes)) {
    for (const Axis& axis : merged(axes)) x = rows_of(x, std::exchange(offset, 0), axis);
    return slice(x, -1, offset, offset + 1);
  }
  Shape positions{offset};
  for (const Axis& axis : axes) {
    Shape finer;
    for (const std::int64_t start : positions) {
      for (std::int64_t i = 0; i < axis.size; ++i) finer.push_back(start + i * axis.stride);
    }
    positions = std::move(finer);
  }
  return take_rows(x, 0, positions);
}

}  // namespace

bool covers(const Layout& layout, std::int64_t count) {
  const std::vector<Axis> axes = moving_axes(layout);
  return count_of(layout.sizes) == count && count_of(sizes_of(axes)) == count && is_nested(axes);
}

bool is_reshape(const Layout& layout, std::int64_t count) {
  return covers(layout, count) && std::ranges::is_sorted(moving_axes(layout), {}, &Axis::index);
}

Tensor read_view(const Tensor& all, const Layout& layout) {
  const std::vector<Axis> axes = moving_axes(layout);
  const Axes order = storage_order(layout, axes);
  Shape stored(order.size());
  for (std::size_t i = 0; i < order.size(); ++i)
    stored[i] = layout.strides[order[i]] == 0 ? 1 : layout.sizes[order[i]];
  const bool is_whole = count_of(stored) == count_of(all.shape()) && is_nested(axes);
  return permuted(reshaped(is_whole ? all : pick(all, layout.offset, axes), stored),
                  inverse(order));
}

Tensor write_view(const Tensor& all, const Layout& layout, const Tensor& values) {
  const std::vector<Axis> axes = moving_axes(layout);
  require(count_of(sizes_of(axes)) == count_of(layout.sizes) && is_nested(axes),
          "several elements of the tensor that is written to are one and the same; clone it first");
  Tensor stored = permuted(values, storage_order(layout, axes));
  if (count_of(layout.sizes) == count_of(all.shape())) return stored;
  return put(reshape(all, {-1}), layout.offset, merged(axes), stored);
}

}  // namespace tercet::backend
