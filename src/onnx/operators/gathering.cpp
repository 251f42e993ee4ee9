#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

Value read_indices(Node& node) {
  Value indices = node.input(1);
  require(!is_floating(indices.dtype()) && indices.dtype() != DType::boolean,
          "its indices must be integers, not {}", name_of(indices.dtype()));
  return indices;
}

/// The slices of `x` at `positions`, which were worked out from `indices` and count through its
/// first `axes` axes in row-major order.
Value pick_rows(const Value& x, std::int64_t axes, const Integers& positions,
                const Value& indices) {
  Dims dims = x.dims();
  const Dim rows = product(std::span(dims).first(axes));
  dims.insert(dims.erase(dims.begin(), dims.begin() + axes), rows);
  return pick(reshape(x, dims), positions, 0, indices);
}

Integers positions_of_elements(const Shape& shape, const Value& indices, std::int64_t axis) {
  const Shape grid = fixed(indices.dims());
  const Shape strides = strides_of(shape);
  Integers positions = fixed(indices.sizes());
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    const std::int64_t index = from_start(positions[i], shape[axis]);
    positions[i] = 0;
    for (std::int64_t k = std::ssize(grid) - 1, rest = i; k >= 0; rest /= grid[k--]) {
      positions[i] += (k == axis ? index : rest % grid[k]) * strides[k];
    }
  }
  return positions;
}

/// `tuples` is [groups, tuples in a group, axes], and `shape` has the sizes of those axes.
Integers positions_of_tuples(const Shape& shape, const Value& tuples) {
  const Shape grid = fixed(tuples.dims());
  const Integers indices = fixed(tuples.sizes());
  Integers positions(grid[0] * grid[1]);
  auto index = indices.begin();
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    positions[i] = i / grid[1];
    for (const std::int64_t size : shape) {
      positions[i] = positions[i] * size + from_start(*index++, size);
    }
  }
  return positions;
}

/// `x` is [groups, axes..., slice], and the result [groups, tuples in a group, slice]. Taking one
/// axis at a time needs fewer comparisons than a joint position would, and lets the guard check
/// each index against its own axis.
Tensor look_up_tuples(const Tensor& x, const Tensor& tuples) {
  const auto indices = [&](std::int64_t axis, int rank) {
    Dims dims{tuples.dims()[0], tuples.dims()[1]};
    dims.resize(rank, 1);
    return reshape(slice(tuples, 2, axis, axis + 1), dims);
  };
  Tensor found = take_along_axis(x, indices(0, x.rank()), 1);
  for (std::int64_t axis = 1; found.rank() > 3; ++axis) {
    Dims dims = found.dims();
    dims.erase(dims.begin() + 2);
    found = reshape(take_along_axis(found, indices(axis, found.rank()), 2), dims);
  }
  return found;
}

}  // namespace

Values import_gather_elements(Node& node) {
  const std::int64_t given_axis = node.integer("axis").value_or(0);
  Value x = node.input(0);
  const Value indices = read_indices(node);
  const std::int64_t axis = resolve_axis(given_axis, x.rank());
  const Dims source = x.dims();
  const Dims dims = indices.dims();
  for (std::int64_t k = 0; k < x.rank(); ++k) {
    const bool same_rank = dims.size() == source.size();
    if (same_rank && (k == axis || dims[k] == source[k])) continue;
    require(same_rank && fixed(dims[k]) < fixed(source[k]),
            "indices of shape {} do not lie within {}", to_string(dims), to_string(source));
    x = cut(x, k, 0, fixed(dims[k]));
  }

  if (can_pick(x, indices, dims)) {
    const Integers positions = positions_of_elements(fixed(x.dims()), indices, axis);
    return {reshape(pick_rows(x, x.rank(), positions, indices), dims)};
  }
  if (indices.is_publishable()) {
    for (const Dim& index : indices.sizes()) from_start(fixed(index), fixed(source[axis]));
  }
  const Tensor table = x.tensor();
  return {take_along_axis(table, indices.tensor(), axis)};
}

Values import_gather_nd(Node& node) {
  const std::int64_t shared = node.opset() < 12 ? 0 : node.integer("batch_dims").value_or(0);
  const Value x = node.input(0);
  const Value indices = read_indices(node);
  const Dims source = x.dims();
  Dims dims = indices.dims();
  require(shared >= 0 && shared < std::min(x.rank(), indices.rank()) &&
              std::equal(dims.begin(), dims.begin() + shared, source.begin()) &&
              fixed(dims.back()) >= 1 && fixed(dims.back()) <= x.rank() - shared,
          "indices of shape {} do not suit {} with batch_dims = {}", to_string(dims),
          to_string(source), shared);
  const std::int64_t axes = fixed(dims.back());
  dims.pop_back();

  const Dim groups = product(std::span(dims).first(shared));
  const Value tuples = reshape(indices, {groups, product(std::span(dims).subspan(shared)), axes});
  const Dims indexed(source.begin() + shared, source.begin() + shared + axes);
  const std::span rest = std::span(source).subspan(shared + axes);
  dims.insert(dims.end(), rest.begin(), rest.end());
  if (can_pick(x, indices, dims)) {
    const Integers positions = positions_of_tuples(fixed(indexed), tuples);
    return {reshape(pick_rows(x, shared + axes, positions, indices), dims)};
  }

  if (indices.is_publishable()) positions_of_tuples(fixed(indexed), tuples);  // refuses bad ones
  Dims grouped = indexed;
  grouped.insert(grouped.begin(), groups);
  grouped.push_back(product(rest));
  const Tensor table = reshape(x, grouped).tensor();
  return {reshape(Value(look_up_tuples(table, tuples.tensor())), dims)};
}

}  // namespace tercet::onnx
