#include <algorithm>
#include <numeric>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"

namespace tercet::onnx {
namespace {

/// An attribute until opset 13, and then an input.
std::optional<Integers> read_axes(Node& node) {
  return node.opset() < 13 ? node.integers("axes") : node.optional_integers(1, "axes");
}

Value repeat(const Value& x, std::int64_t axis, Dim count) {
  if (count == 1) return x;
  Dims single = x.dims();
  single.insert(single.begin() + axis, 1);
  Dims repeated = single;
  repeated[axis] = count;
  Dims merged = x.dims();
  merged[axis] = times(merged[axis], count);
  return reshape(broadcast_to(reshape(x, single), repeated), merged);
}

}  // namespace

Values import_reshape(Node& node) {
  const bool zero_is_a_size = node.flag("allowzero");
  const Value x = node.input(0);
  Dims dims = node.structure(1, "shape").sizes();
  for (std::int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (dims[axis] == 0 && !zero_is_a_size) dims[axis] = x.dims()[resolve_axis(axis, x.rank())];
  }
  return {reshape(x, dims)};
}

Values import_flatten(Node& node) {
  const std::int64_t axis = node.integer("axis").value_or(1);
  const Value x = node.input(0);
  const Dims dims = x.dims();
  const std::int64_t rows = axis == x.rank() ? axis : resolve_axis(axis, x.rank());
  const std::span sizes(dims);
  return {reshape(x, {product(sizes.first(rows)), product(sizes.subspan(rows))})};
}

Values import_squeeze(Node& node) {
  const std::optional<Integers> given = read_axes(node);
  const Value x = node.input(0);
  Dims dims = x.dims();
  if (!given || given->empty()) {
    if (std::ranges::count(dims, Dim::batch()) != 0) refuse_open_batch("squeezing without axes");
    std::erase(dims, 1);
    return {reshape(x, dims)};
  }
  Integers axes = resolve_axes(*given, x.rank());
  std::ranges::sort(axes, std::greater());
  for (const std::int64_t axis : axes) {
    require(fixed(dims[axis]) == 1, "axis {} of {} is not of size 1", axis, to_string(x.dims()));
    dims.erase(dims.begin() + axis);
  }
  return {reshape(x, dims)};
}

Values import_unsqueeze(Node& node) {
  const std::optional<Integers> given = read_axes(node);
  const Value x = node.input(0);
  if (!given) refuse("its axes are missing");
  Integers axes = resolve_axes(*given, x.rank() + std::ssize(*given));
  std::ranges::sort(axes);
  Dims dims = x.dims();
  for (const std::int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  return {reshape(x, dims)};
}

Values import_transpose(Node& node) {
  const std::optional<Integers> given = node.integers("perm");
  const Value x = node.input(0);
  Integers reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Integers axes = resolve_axes(given.value_or(reversed), x.rank());
  require(std::ssize(axes) == x.rank(), "perm must name each of the {} axes", x.rank());
  return {transpose(x, axes)};
}

Values import_expand(Node& node) {
  const Value x = node.input(0);
  const Dims wanted = node.structure(1, "shape").sizes();
  const std::optional<Dims> dims = broadcast_dims(x.dims(), wanted);
  if (!dims)
    refuse("the shapes {} and {} do not broadcast", to_string(x.dims()), to_string(wanted));
  return {broadcast_to(x, *dims)};
}

Values import_tile(Node& node) {
  Value x = node.input(0);
  const Dims counts = node.structure(1, "repeats").sizes();
  require(std::ssize(counts) == x.rank(), "it needs a count for each of the {} axes", x.rank());
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) x = repeat(x, axis, counts[axis]);
  return {x};
}

}  // namespace tercet::onnx
