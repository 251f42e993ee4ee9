// Reading and writing x[i, :, j], where the indices are tensors. The tensor is seen as a table with
// three axes: those with public indices, those with secret ones, and the others. So a secret index
// costs no pass over an axis whose index is public.

#include <algorithm>

#include "base/require.h"
#include "kernels/algebra.h"
#include "kernels/call.h"

namespace tercet::backend {
namespace {

struct Subscript {
  /// The order of the tensor's axes in the table.
  Axes order;
  /// The table's sizes.
  std::int64_t public_size = 1, secret_size = 1, width = 1;
  /// For each of `count` picks, its place along the table's first and second axis.
  std::int64_t count = 0;
  std::optional<Shape> public_places;
  std::optional<Tensor> secret_places;
  /// The picks' shape with the indices' axes in front, and the order in which LibTorch has them.
  Shape picks;
  Axes picks_order;

  Tensor table_of(const Tensor& x) const {
    return reshaped(permuted(x, order), {public_size, secret_size, width});
  }
  /// The reverse, for a tensor like `x`.
  Tensor from_table(const Tensor& table, const Tensor& x) const {
    return permuted(reshaped(table, permuted(x, order).shape()), inverse(order));
  }
  Shape result_shape() const {
    Shape shape;
    for (const std::int64_t axis : picks_order) shape.push_back(picks[axis]);
    return shape;
  }
};

void add_public_axis(Subscript& s, const Shape& numbers, std::int64_t size) {
  Shape places = s.public_places.value_or(Shape(numbers.size()));
  for (std::size_t i = 0; i < places.size(); ++i)
    places[i] = places[i] * size + (numbers[i] < 0 ? numbers[i] + size : numbers[i]);
  s.public_places = std::move(places);
  s.public_size *= size;
}

/// The look-up counts a negative index from the end, and has the guard test each axis on its own.
Tensor from_front(const Tensor& index, std::int64_t size) {
  return take(constant(Array({size}, counting(size))), index);
}

/// The indices' axes stand where the indexed ones did if those are neighbours, or else in front.
Axes order_of_picks(const Indices& indices, std::size_t rank) {
  const std::int64_t first = indices.entries.front().axis, own = std::ssize(indices.shape);
  Axes order = counting(static_cast<std::int64_t>(rank));
  if (indices.entries.back().axis - first + 1 == std::ssize(indices.entries))
    std::rotate(order.begin(), order.begin() + own, order.begin() + own + first);
  return order;
}

Subscript subscript_of(Call& c) {
  const Shape shape = c.shape("self");
  const Indices indices = c.indices("indices");
  require(!indices.entries.empty(), "index: at least one index must be a tensor");
  Subscript s;
  s.count = count_of(indices.shape);
  std::vector<Indices::Entry> secrets;
  for (const Indices::Entry& entry : indices.entries) {
    if (entry.numbers) {
      s.order.push_back(entry.axis);
      add_public_axis(s, *entry.numbers, shape[entry.axis]);
    } else {
      secrets.push_back(entry);
    }
  }
  for (const Indices::Entry& entry : secrets) {
    const std::int64_t size = shape[entry.axis];
    const Tensor index = secrets.size() > 1 ? from_front(entry.value, size) : entry.value;
    const Tensor places = reshaped(expanded(index, indices.shape), {s.count});
    s.order.push_back(entry.axis);
    s.secret_places = s.secret_places ? *s.secret_places * size + places : places;
    s.secret_size *= size;
  }
  s.picks = indices.shape;
  for (const std::int64_t axis : counting(std::ssize(shape))) {
    if (std::ranges::count(s.order, axis) > 0) continue;
    s.order.push_back(axis);
    s.picks.push_back(shape[axis]);
    s.width *= shape[axis];
  }
  s.picks_order = order_of_picks(indices, s.picks.size());
  return s;
}

Tensor subscripted(Call& c) {
  const Subscript s = subscript_of(c);
  Tensor x = s.table_of(c.tensor("self"));
  if (s.public_places) x = take_rows(x, 0, *s.public_places);
  if (s.secret_places) {
    x = s.public_places ? take_along_axis(x, along(*s.secret_places, 0, 3), 1)
                        : take(x, *s.secret_places, 1);
  }
  return permuted(reshaped(x, s.picks), s.picks_order);
}

/// The table that has the sum of the `values` of all picks of each place.
Tensor accumulated(const Subscript& s, Tensor values) {
  if (s.secret_places) {
    const Tensor& given = *s.secret_places;
    const Tensor places = where(less(given, zero(DType::int64)), given + s.secret_size, given);
    if (!s.public_places) return add_rows(values, 0, places, s.secret_size);
    values = masked(unsqueezed(one_hot(places, s.secret_size), -1), values);
  }
  return add_rows(values, 0, s.public_places.value(), s.public_size);
}

/// Of several values for one place, the last one counts.
Tensor overwritten(const Subscript& s, const Tensor& table, const Tensor& values) {
  require(!s.secret_places,
          "index_put: with a secret index it can only accumulate; use `scatter` or `where`");
  Shape sources = counting(s.public_size);
  for (std::int64_t next = s.public_size; const std::int64_t place : s.public_places.value())
    sources.at(place) = next++;
  return take_rows(concatenate({table, values}), 0, sources);
}

Tensor index_put(Call& c) {
  const Tensor x = c.tensor("self"), given = cast(c.tensor("values"), x.dtype());
  const bool accumulates = c.integer("accumulate") == 1;
  if (const std::optional<Tensor> mask = c.index_mask("indices");
      mask && count_of(given.shape()) == 1) {
    const Tensor value = reshaped(given, {});
    return accumulates ? plus_in_type(x, masked(*mask, value)) : where(*mask, value, truncated(x));
  }
  const Subscript s = subscript_of(c);
  const Tensor values = reshaped(
      permuted(expanded(given, s.result_shape()), inverse(s.picks_order)), {s.count, 1, s.width});
  return accumulates ? plus_in_type(x, s.from_table(accumulated(s, values), x))
                     : s.from_table(overwritten(s, s.table_of(x), values), x);
}

/// LibTorch also turns x[i] = number into this.
Tensor index_fill(Call& c) {
  const Tensor x = c.tensor("self");
  const std::int64_t axis = axis_of(c.integer("dim"), x.rank()), size = x.shape().at(axis);
  const Tensor ones =
      expanded(constant(Array::scalar<std::int64_t>(1)), {count_of(c.shape("index"))});
  const std::optional<Shape> places = c.public_integers("index");
  const Tensor hits =
      places ? add_rows(ones, 0, *places, size)
             : add_rows(ones, 0, from_front(reshape(c.tensor("index"), {-1}), size), size);
  return where(along(greater(hits, zero(DType::int64)), axis, x.rank()),
               cast(c.filler("value"), x.dtype()), c.maskable(truncated(x), "self", "value"));
}

}  // namespace

Kernels subscript_kernels() {
  return {{"index", subscripted}, {"_index_put_impl", index_put}, {"index_fill", index_fill}};
}

}  // namespace tercet::backend
