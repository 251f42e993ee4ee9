#include <numeric>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/operators.h"
#include "onnx/sizes.h"
#include "onnx/sliding.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

using Reduce = Tensor(const Tensor&, const Axes&, KeepDims);
using Pool = Tensor(const Tensor&, const Shape&, const PoolOptions&);

struct Reduction {
  Value x;
  /// Empty for all of them.
  Axes axes;
  KeepDims keep;
  bool does_nothing;
};

KeepDims read_keep(Node& node) {
  return node.flag("keepdims", true) ? KeepDims::yes : KeepDims::no;
}

/// The axes are an attribute before the opset `axes_input_since`, and then an input.
Reduction read_reduction(Node& node, std::int64_t axes_input_since) {
  const bool old = node.opset() < axes_input_since;
  const KeepDims keep = read_keep(node);
  const bool empty_means_none = !old && node.flag("noop_with_empty_axes");
  const Axes axes =
      (old ? node.integers("axes") : node.optional_integers(1, "axes")).value_or(Axes{});
  const Value x = node.input(0);
  return {x, resolve_axes(axes, x.rank()), keep, axes.empty() && empty_means_none};
}

Values record(Reduce* reduce, const Reduction& reduction) {
  if (reduction.does_nothing) return {reduction.x};
  return {reduce(reduction.x.tensor(), reduction.axes, reduction.keep)};
}

Values pool_globally(Node& node, Reduce* reduce) {
  const Value x = node.input(0);
  require(x.rank() >= 3, "an input of shape {} has no spatial axis", to_string(x.dims()));
  Axes axes(x.rank() - 2);
  std::iota(axes.begin(), axes.end(), 2);
  return {reduce(x.tensor(), axes, KeepDims::yes)};
}

Values slide(Node& node, Pool* pool, PoolOptions options) {
  const Sliding sliding(node);
  const Shape kernel = node.required(&Node::integers, "kernel_shape");
  // With SAME padding, rounding up adds no window.
  options.ceil_mode = node.flag("ceil_mode") && !sliding.auto_pad().starts_with("SAME");
  if (options.ceil_mode && sliding.auto_pad() == "VALID") {
    node.report("ceil_mode = 1 with auto_pad = \"VALID\" is ambiguous; give explicit pads");
  }
  const Value x = node.input(0);
  options.window = sliding.window(x.dims(), kernel);
  return {pool(x.tensor(), kernel, options)};
}

}  // namespace

Values import_reduce_sum(Node& node) { return record(sum, read_reduction(node, 13)); }

Values import_reduce_max(Node& node) { return record(max, read_reduction(node, 18)); }

Values import_reduce_mean(Node& node) {
  const Reduction reduction = read_reduction(node, 18);
  require(is_floating(reduction.x.dtype()), "the rounded mean of integers is not supported");
  return record(mean, reduction);
}

Values import_reduce_prod(Node& node) {
  const auto [x, axes, keep, does_nothing] = read_reduction(node, 18);
  if (does_nothing) return {x};
  require(x.known() && x.rank() == 1 && !is_floating(x.dtype()),
          "it is supported only on shapes and stored lists of integers");
  const Shape shape(keep == KeepDims::yes ? 1 : 0, 1);
  return {Value::of_sizes(shape, {product(x.sizes())}, x.dtype(), x.secret())};
}

Values import_argmax(Node& node) {
  const std::int64_t axis = node.integer("axis").value_or(0);
  const KeepDims keep = read_keep(node);
  const Ties ties = node.flag("select_last_index") ? Ties::last : Ties::first;
  return {argmax(node.input(0).tensor(), axis, keep, ties)};
}

Values import_global_average_pool(Node& node) { return pool_globally(node, mean); }

Values import_global_max_pool(Node& node) { return pool_globally(node, max); }

Values import_average_pool(Node& node) {
  return slide(node, average_pool, {.count_padding = node.flag("count_include_pad")});
}

Values import_max_pool(Node& node) {
  node.flag("storage_order");  // of the indices
  if (node.is_used(1)) node.report("the output Indices is not supported");
  return slide(node, max_pool, {});
}

}  // namespace tercet::onnx
