#include "base/require.h"
#include "onnx/fold/axes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"

namespace tercet::onnx {
namespace {

struct Reduction {
  Value x;
  Axes axes;
  KeepDims keep;
  bool does_nothing;
};

KeepDims read_keep(Node& node) {
  return node.flag("keepdims", true) ? KeepDims::yes : KeepDims::no;
}

/// The axes are an attribute before the opset `axes_input_since`, and then an input.
Reduction read_reduction(Node& node, std::int64_t axes_input_since = 18) {
  const bool old = node.opset() < axes_input_since;
  const KeepDims keep = read_keep(node);
  const bool empty_means_none = !old && node.flag("noop_with_empty_axes");
  Axes axes = (old ? node.integers("axes") : node.optional_integers(1, "axes")).value_or(Axes{});
  const Value x = node.input(0);
  const bool does_nothing = axes.empty() && empty_means_none;
  if (axes.empty() && !does_nothing) axes = axes_between(0, x.rank());
  return {x, resolve_axes(axes, x.rank()), keep, does_nothing};
}

Values reduce(Node& node, std::int64_t axes_input_since,
              Value (*function)(const Value&, const Axes&, KeepDims),
              Tensor (*record)(const Tensor&, const Axes&, KeepDims)) {
  const Reduction given = read_reduction(node, axes_input_since);
  if (given.does_nothing) return {given.x};
  const Value x = node.foldable_input(0);
  if (x.rank() == 0 && !x.known()) return {record(x.tensor(), {}, given.keep)};
  return {function(x, given.axes, given.keep)};
}

Value real_operand(const Value& x) {
  require(is_real(x), "it is supported only on floating numbers");
  return x;
}

Values find_extreme(Node& node, Order order) {
  const std::int64_t axis = node.integer("axis").value_or(0);
  const KeepDims keep = read_keep(node);
  const Ties ties = node.flag("select_last_index") ? Ties::last : Ties::first;
  const Value x = node.foldable_input(0);
  return {index_of_extreme(x, resolve_axis(axis, x.rank()), order, keep, ties)};
}

std::int64_t only_integer(Node& node, std::size_t index, std::string_view what) {
  const Shape elements = fixed(node.structure(index, what).sizes());
  require(elements.size() == 1, "its {} must be one number", what);
  return elements[0];
}

}  // namespace

Values import_reduce_sum(Node& node) { return reduce(node, 13, sum, tercet::sum); }

Values import_reduce_mean(Node& node) { return reduce(node, 18, mean, tercet::mean); }

Values import_reduce_max(Node& node) { return reduce(node, 18, max, tercet::max); }

Values import_reduce_min(Node& node) { return reduce(node, 18, min, tercet::min); }

Values import_reduce_prod(Node& node) {
  const Reduction given = read_reduction(node);
  return {product(given.x, given.axes, given.keep)};
}

Values import_reduce_l1(Node& node) {
  const Reduction given = read_reduction(node);
  return {sum(abs(given.x), given.axes, given.keep)};
}

Values import_reduce_sum_square(Node& node) {
  const Reduction given = read_reduction(node);
  return {sum(multiply(given.x, given.x), given.axes, given.keep)};
}

Values import_reduce_l2(Node& node) {
  const Reduction given = read_reduction(node);
  return {sqrt(sum(multiply(given.x, real_operand(given.x)), given.axes, given.keep))};
}

Values import_reduce_log_sum(Node& node) {
  const Reduction given = read_reduction(node);
  return {log(sum(real_operand(given.x), given.axes, given.keep))};
}

Values import_reduce_log_sum_exp(Node& node) {
  const Reduction given = read_reduction(node);
  const Value largest = max(real_operand(given.x), given.axes, KeepDims::yes);
  const Value rest = log(sum(exp(subtract(given.x, largest)), given.axes, given.keep));
  return {add(reshape(largest, rest.dims()), rest)};
}

Values import_argmax(Node& node) { return find_extreme(node, Order::descending); }

Values import_argmin(Node& node) { return find_extreme(node, Order::ascending); }

Values import_top_k(Node& node) {
  const std::int64_t axis = node.integer("axis").value_or(-1);
  const bool largest = node.opset() < 11 || node.flag("largest", true);
  if (node.opset() >= 11) node.flag("sorted");  // if it is 0, any order will do
  const std::int64_t count =
      node.opset() < 10 ? node.required(&Node::integer, "k") : only_integer(node, 1, "K");
  const Value x = node.input(0);
  return top_k(x, count, resolve_axis(axis, x.rank()),
               largest ? Order::descending : Order::ascending);
}

Values import_cumsum(Node& node) {
  const bool exclusive = node.flag("exclusive");
  const bool reverse = node.flag("reverse");
  const Value x = node.input(0);
  const std::int64_t axis = resolve_axis(only_integer(node, 1, "axis"), x.rank());
  const Value wide = x.known() && is_real(x) ? cast(x, DType::float64) : x;
  const Value sums = reverse ? flip(cumsum(flip(wide, axis), axis), axis) : cumsum(wide, axis);
  return {cast(exclusive ? subtract(sums, wide) : sums, x.dtype())};
}

}  // namespace tercet::onnx
