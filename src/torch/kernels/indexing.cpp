// Joining, picking and placing elements. A secret index costs a pass over its whole axis.

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

Tensor joined(Call& c) {
  std::vector<Tensor> parts = c.tensors("tensors");
  const auto is_legacy_empty = [](const Tensor& part) { return part.shape() == Shape{0}; };
  if (!std::ranges::all_of(parts, is_legacy_empty)) std::erase_if(parts, is_legacy_empty);
  return concatenate(parts, c.integer("dim"));
}

Tensor flip(Call& c) {
  Tensor x = c.tensor("self");
  for (const std::int64_t axis : c.list("dims")) x = flipped(x, axis);
  return x;
}

Tensor triangle(Call& c, int side) {
  const Shape shape = c.shape("self");
  require(shape.size() >= 2, "a triangle needs a tensor with two or more axes");
  const std::int64_t rows = shape.end()[-2], columns = shape.back(),
                     diagonal = c.integer("diagonal");
  std::vector<bool> inside(rows * columns);
  for (std::int64_t i = 0; i < rows * columns; ++i)
    inside[i] = side * (i % columns - i / columns - diagonal) >= 0;
  return masked(constant(Array({rows, columns}, inside)), c.tensor("self"));
}

Tensor range(Call& c) {
  const double start = c.number("start"), end = c.number("end"), step = c.number("step", 1);
  const double count = std::ceil((end - start) / step);
  require(count >= 0 && count <= 0x1p30, "arange: from {} to {} in steps of {} is no range", start,
          end, step);
  std::vector<double> numbers(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = start + static_cast<double>(i) * step;
  const auto is_real = [&](Call::Name name) { return c.has(name) && is_floating(c.tensor(name)); };
  const bool is_whole = !is_real("start") && !is_real("end") && !is_real("step");
  return constant(
      Array({std::ssize(numbers)}, numbers).astype(is_whole ? DType::int64 : DType::float64));
}

Tensor rolled(Call& c) {
  const Shape shifts = c.list("shifts"), shape = c.shape("self");
  Axes axes = c.list("dims");
  Tensor x = axes.empty() ? reshape(c.tensor("self"), {-1}) : c.tensor("self");
  if (axes.empty()) axes = {0};
  require(shifts.size() == axes.size(), "roll: it needs one shift for each axis");
  for (std::size_t i = 0; i < axes.size() && count_of(shape) > 0; ++i) {
    const std::int64_t axis = axis_of(axes[i], x.rank()), cut = -(shifts[i] % x.shape().at(axis));
    if (cut != 0) x = concatenate({slice(x, axis, cut), slice(x, axis, 0, cut)}, axis);
  }
  return reshaped(x, shape);
}

Tensor index_select(Call& c) {
  const Tensor x = c.tensor("self");
  const std::int64_t axis = axis_of(c.integer("dim"), x.rank());
  const std::optional<Shape> indices = c.public_integers("index");
  if (!indices) c.require_labels("index", x.shape().at(axis));
  Tensor rows =
      indices ? take(x, Array(c.shape("index"), *indices), axis) : take(x, c.tensor("index"), axis);
  return c.shape("index").empty() ? unsqueezed(rows, axis) : rows;
}

/// Adds each of `rows`, along `axis`, to the place among `size` that the argument `name` gives.
Tensor placed(Call& c, const Tensor& rows, std::int64_t axis, Call::Name name, std::int64_t size) {
  if (const std::optional<Shape> indices = c.public_integers(name))
    return add_rows(rows, axis, *indices, size);
  c.require_labels(name, size);
  return add_rows(rows, axis, reshape(c.tensor(name), {-1}), size);
}

Tensor index_add(Call& c) {
  const Tensor x = c.tensor("self");
  const std::int64_t axis = axis_of(c.integer("dim"), x.rank());
  return plus_in_type(x, scaled(placed(c, c.tensor("source"), axis, "index", x.shape().at(axis)),
                                c.number("alpha")));
}

Tensor embedding_backward(Call& c) {
  require(c.integer("scale_grad_by_freq") == 0,
          "embedding: scale_grad_by_freq is not supported on secret tensors");
  const std::int64_t size = c.integer("num_weights"), padding = c.integer("padding_idx");
  const Tensor rows = reshape(c.tensor("grad_output"), {-1, c.shape("grad_output").back()});
  Tensor sums = placed(c, rows, 0, "indices", size);
  if (padding < 0) return sums;
  std::vector<bool> learns(size, true);
  learns.at(padding) = false;
  return masked(constant(Array({size, 1}, learns)), sums);
}

/// `x` cut down to `shape`, on all axes but `axis`.
Tensor corner(Tensor x, const Shape& shape, std::int64_t axis) {
  for (std::int64_t i = 0; i < x.rank(); ++i) {
    if (i != axis) x = slice(x, i, 0, shape.at(i));
  }
  return x;
}

Tensor gather(Call& c) {
  c.ignore("sparse_grad");
  const Tensor x = c.tensor("self");
  const std::int64_t axis = axis_of(c.integer("dim"), x.rank());
  c.require_labels("index", x.shape().at(axis));
  return take_along_axis(corner(x, c.shape("index"), axis), c.tensor("index"), axis);
}

std::int64_t scatter_axis(Call& c) { return axis_of(c.integer("dim"), c.shape("self").size()); }

/// For each element of "index", a last axis that is true at the place which it names.
Tensor marks_of(Call& c) {
  const std::int64_t size = c.shape("self").at(scatter_axis(c));
  c.require_labels("index", size);
  return one_hot(c.tensor("index"), size);
}

/// Of the marks for one place only the last, which is the one that counts on the CPU.
Tensor last_marks(const Tensor& marks, std::int64_t axis) {
  if (marks.shape()[axis] == 1) return marks;
  const Tensor counts = astype(marks, DType::int64);
  return logical_and(marks,
                     greater_equal(cumsum(counts, axis), sum(counts, {axis}, KeepDims::yes)));
}

/// For each element of "self", the sum of the `values` that `marks` send there.
Tensor scattered(Call& c, const Tensor& marks, const Tensor& values) {
  const Shape shape = c.shape("self");
  const std::int64_t axis = scatter_axis(c);
  Tensor sums = moved_axis(sum(masked(marks, unsqueezed(values, -1)), {axis}), -1, axis);
  for (std::int64_t i = 0; i < sums.rank(); ++i)
    sums = pad_axis(sums, i, 0, shape.at(i) - sums.shape()[i]);
  return sums;
}

Tensor scattered_source(Call& c, const Tensor& marks) {
  return scattered(c, marks, corner(c.tensor("src"), c.shape("index"), -1));
}

Tensor scatter(Call& c) {
  const Tensor marks = marks_of(c);
  const Tensor is_hit =
      greater(scattered(c, marks, constant(Array::scalar<std::int64_t>(1))), zero(DType::int64));
  const Tensor values =
      c.has("src") ? scattered_source(c, last_marks(marks, scatter_axis(c))) : c.filler("value");
  return where(is_hit, cast(values, c.dtype("self")),
               c.maskable(c.tensor("self"), "self", c.has("src") ? "src" : "value"));
}

}  // namespace

Kernels indexing_kernels() {
  return {
      {"cat", joined},
      {"flip", flip},
      {"roll", rolled},
      {"tril", +[](Call& c) { return triangle(c, -1); }},
      {"triu", +[](Call& c) { return triangle(c, 1); }},
      {"arange", range},
      {"index_select", index_select},
      {"index_add", index_add},
      {"embedding_dense_backward", embedding_backward},
      {"gather", gather},
      {"scatter", scatter},
      {"scatter_add",
       +[](Call& c) { return plus_in_type(c.tensor("self"), scattered_source(c, marks_of(c))); }},
  };
}

}  // namespace tercet::backend
