#include <algorithm>
#include <numeric>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "plan/recording.h"
#include "plan/shape_rules.h"
#include "tercet/operations.h"

// The functions of operations.h that compare, and that choose by a secret.

namespace tercet {
namespace {

using namespace plan;

Tensor as_number(const Tensor& x) {
  return x.dtype() == DType::boolean ? astype(x, DType::int8) : x;
}

Tensor record_comparison(std::string_view name, const Tensor& x, const Tensor& y) {
  return record_binary(name, as_number(x), as_number(y));
}

Tensor record_best(const char* name, const Tensor& x, std::int64_t axis, KeepDims keep, Ties ties) {
  Attributes attributes = reduction(name, x, {axis}, keep);
  attributes.lists["last"] = {ties == Ties::last};
  return record(name, {x}, attributes);
}

Tensor record_sorted(const char* name, const Tensor& x, std::int64_t axis,
                     std::optional<std::int64_t> count, Order order) {
  axis = from_front(name, x, axis);
  return record(name, {x},
                {{{"axis", {axis}},
                  {"count", {count.value_or(x.dims()[axis].factor())}},
                  {"descending", {order == Order::descending}}}});
}

Tensor move_axis(const Tensor& x, std::int64_t from, std::int64_t to) {
  if (from == to) return x;
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

}  // namespace

Tensor relu(const Tensor& x) { return record("relu", {x}); }

Tensor maximum(const Tensor& x, const Tensor& y) { return record_binary("maximum", x, y); }

Tensor minimum(const Tensor& x, const Tensor& y) { return record_binary("minimum", x, y); }

Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high) {
  return minimum(maximum(x, low), high);
}

Tensor abs(const Tensor& x) { return record("abs", {x}); }

Tensor sign(const Tensor& x) { return record("sign", {x}); }

Tensor floor(const Tensor& x) { return is_floating(x.dtype()) ? record("floor", {x}) : x; }

Tensor ceil(const Tensor& x) { return is_floating(x.dtype()) ? -floor(-x) : x; }

Tensor less(const Tensor& x, const Tensor& y) { return record_comparison("less", x, y); }

Tensor less_equal(const Tensor& x, const Tensor& y) {
  return record_comparison("less_equal", x, y);
}

Tensor greater(const Tensor& x, const Tensor& y) { return less(y, x); }

Tensor greater_equal(const Tensor& x, const Tensor& y) { return less_equal(y, x); }

Tensor equal(const Tensor& x, const Tensor& y) { return record_comparison("equal", x, y); }

Tensor not_equal(const Tensor& x, const Tensor& y) { return logical_not(equal(x, y)); }

Tensor logical_not(const Tensor& x) { return record("logical_not", {x}); }

Tensor logical_and(const Tensor& x, const Tensor& y) { return record("logical_and", {x, y}); }

Tensor logical_or(const Tensor& x, const Tensor& y) {
  return logical_not(logical_and(logical_not(x), logical_not(y)));
}

Tensor logical_xor(const Tensor& x, const Tensor& y) { return record("logical_xor", {x, y}); }

Tensor where(const Tensor& condition, const Tensor& x, const Tensor& y) {
  const DType dtype = common_type(x, y);
  return record("where", {condition, astype(x, dtype), astype(y, dtype)});
}

Tensor max(const Tensor& x, const Axes& axes, KeepDims keep) {
  return record("max", {x}, reduction("max", x, axes, keep));
}

Tensor min(const Tensor& x, const Axes& axes, KeepDims keep) {
  return record("min", {x}, reduction("min", x, axes, keep));
}

Tensor argmax(const Tensor& x, std::int64_t axis, KeepDims keep, Ties ties) {
  return record_best("argmax", x, axis, keep, ties);
}

Tensor argmin(const Tensor& x, std::int64_t axis, KeepDims keep, Ties ties) {
  return record_best("argmin", x, axis, keep, ties);
}

Tensor sort(const Tensor& x, std::int64_t axis, Order order) {
  return record_sorted("sort", x, axis, {}, order);
}

Tensor argsort(const Tensor& x, std::int64_t axis, Order order) {
  return record_sorted("argsort", x, axis, {}, order);
}

TopK top_k(const Tensor& x, std::int64_t count, std::int64_t axis, Order order) {
  return {record_sorted("sort", x, axis, count, order),
          record_sorted("argsort", x, axis, count, order)};
}

Tensor take(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  axis = from_front("take", x, axis);
  Dims others = x.dims();
  others.erase(others.begin() + axis);
  const Tensor table = reshape(move_axis(x, axis, 0), {x.dims()[axis], product_of(others, "take")});
  const Tensor rows =
      record("look_up", {table, indices.rank() == 0 ? reshape(indices, {1}) : indices});

  Dims dims = indices.dims();
  dims.insert(dims.end(), others.begin(), others.end());
  Axes order(dims.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + indices.rank(), order.begin() + indices.rank() + axis);
  return std::ranges::is_sorted(order) ? reshape(rows, dims)
                                       : transpose(reshape(rows, dims), order);
}

Tensor one_hot(const Tensor& labels, std::int64_t classes) {
  return record("one_hot", {labels}, {{{"classes", {classes}}}});
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  axis = from_front("take_along_axis", x, axis);
  require(indices.rank() == x.rank(), "take_along_axis: {} and the indices {} differ in rank",
          to_string(x.dims()), to_string(indices.dims()));
  const std::int64_t last = x.rank() - 1;
  const Tensor rows = move_axis(x, axis, last);
  Dims dims = rows.dims();
  dims.emplace_back(1);
  const Tensor picked = record("look_up", {reshape(rows, dims), move_axis(indices, axis, last)});
  dims = picked.dims();
  dims.pop_back();
  return move_axis(reshape(picked, dims), last, axis);
}

}  // namespace tercet
