#include <algorithm>
#include <numeric>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

/// Padding that copies elements lists their positions in the plan.
constexpr std::int64_t longest_copied_axis = 1 << 20;

Value slice_axis(const Value& x, std::int64_t axis, Dim start, Dim end, std::int64_t step) {
  require(step != 0, "a step is zero");
  const Dim length = x.dims()[axis];
  const bool to_the_end = end == length || (!end.batched() && end.factor() >= INT32_MAX);
  if (length.batched() && start == 0 && to_the_end && step == 1) return x;

  const std::int64_t size = fixed(length);
  if (size == 0) return x;
  const auto position = [&](Dim index, std::int64_t lowest) {
    const std::int64_t from_start = fixed(index) < 0 ? fixed(index) + size : fixed(index);
    return std::clamp(from_start, lowest, step > 0 ? size : size - 1);
  };
  const std::int64_t first = position(start, 0);
  const std::int64_t span = step > 0 ? position(end, 0) - first : first - position(end, -1);
  step = std::clamp(step, -size, size);
  return cut(x, axis, first, span > 0 ? divide_up(span, std::abs(step)) : 0, step);
}

Integers equal_parts(std::int64_t size, std::int64_t count, bool last_may_be_smaller) {
  require(last_may_be_smaller || size % count == 0, "{} does not split into {} equal parts", size,
          count);
  Integers sizes(count, divide_up(size, count));
  sizes.back() = size - sizes.front() * (count - 1);
  return sizes;
}

struct Margins {
  std::int64_t before, after;
};

Value pad_with(const Value& x, std::int64_t axis, Margins margins, const Value& filler) {
  const auto block = [&](std::int64_t size) {
    Dims dims = x.dims();
    dims[axis] = size;
    return broadcast_to(filler, dims);
  };
  Values parts{x};
  if (margins.before > 0) parts.insert(parts.begin(), block(margins.before));
  if (margins.after > 0) parts.push_back(block(margins.after));
  return concatenate(parts, axis);
}

Value pad_by_copying(const Value& x, std::int64_t axis, Margins margins, std::string_view mode) {
  const std::int64_t size = fixed(x.dims()[axis]);
  require(size > 0 && margins.before + size + margins.after <= longest_copied_axis,
          "mode = \"{}\" needs an axis of 1 to {} elements", mode, longest_copied_axis);
  const std::int64_t period = mode == "wrap" ? size : std::max<std::int64_t>(2 * size - 2, 1);
  Integers positions;
  for (std::int64_t index = -margins.before; index < size + margins.after; ++index) {
    const std::int64_t phase = (index % period + period) % period;
    const std::int64_t periodic = phase < size ? phase : period - phase;
    positions.push_back(mode == "edge" ? std::clamp<std::int64_t>(index, 0, size - 1) : periodic);
  }
  return take(x, Array({std::ssize(positions)}, positions), axis);
}

/// A negative margin removes elements.
Value crop(const Value& x, std::int64_t axis, Margins margins) {
  if (margins.before >= 0 && margins.after >= 0) return x;
  const std::int64_t start = std::max<std::int64_t>(-margins.before, 0);
  const std::int64_t stop = fixed(x.dims()[axis]) + std::min<std::int64_t>(margins.after, 0);
  require(start <= stop, "its pads remove more than all of axis {}", axis);
  return cut(x, axis, start, stop - start);
}

/// The plan never shows whether a secret is zero.
bool is_public_zero(const Value& x) {
  return x.is_public() && !x.known()->batched && x.known()->array.to_vector<double>()[0] == 0;
}

}  // namespace

Values import_concat(Node& node) {
  const std::int64_t axis = node.required(&Node::integer, "axis");
  const Values parts = node.inputs();
  return {concatenate(parts, resolve_axis(axis, parts[0].rank()))};
}

Values import_gather(Node& node) {
  const std::int64_t axis = node.integer("axis").value_or(0);
  const Value x = node.input(0);
  return {look_up(x, node.input(1), resolve_axis(axis, x.rank()))};
}

Values import_slice(Node& node) {
  const bool old = node.opset() < 10;
  const auto bounds = [&](std::string_view name, std::size_t index) {
    return old ? to_dims(node.required(&Node::integers, name))
               : node.structure(index, name).sizes();
  };
  const Dims starts = bounds("starts", 1);
  const Dims ends = bounds("ends", 2);
  const std::size_t count = starts.size();
  const auto given_axes = old ? node.integers("axes") : node.optional_integers(3, "axes");
  const auto given_steps = old ? std::nullopt : node.optional_integers(4, "steps");
  Value x = node.input(0);
  const Integers axes =
      resolve_axes(given_axes.value_or(axes_between(0, std::ssize(starts))), x.rank());
  const Integers steps = given_steps.value_or(Integers(count, 1));
  require(ends.size() == count && axes.size() == count && steps.size() == count,
          "its starts, ends, axes and steps differ in length");
  for (std::size_t i = 0; i < count; ++i) x = slice_axis(x, axes[i], starts[i], ends[i], steps[i]);
  return {x};
}

Values import_split(Node& node) {
  const std::int64_t given_axis = node.integer("axis").value_or(0);
  const std::optional<std::int64_t> parts = node.integer("num_outputs");
  const auto given =
      node.opset() < 13 ? node.integers("split") : node.optional_integers(1, "split");
  const Value x = node.input(0);
  const std::int64_t axis = resolve_axis(given_axis, x.rank());
  const std::int64_t size = fixed(x.dims()[axis]);
  const auto count = static_cast<std::int64_t>(node.output_count());
  require(count > 0 && parts.value_or(count) == count, "num_outputs is not its number of outputs");

  const Integers sizes = given ? *given : equal_parts(size, count, parts.has_value());
  const auto fits = [&](std::int64_t part) { return part >= 0 && part <= size; };
  require(std::ssize(sizes) == count && std::ranges::all_of(sizes, fits) &&
              std::reduce(sizes.begin(), sizes.end()) == size,
          "the sizes {} do not split {} among {} outputs", to_string(sizes), size, count);
  Values outputs;
  std::int64_t start = 0;
  for (const std::int64_t part : sizes) {
    outputs.push_back(cut(x, axis, start, part));
    start += part;
  }
  return outputs;
}

Values import_pad(Node& node) {
  const std::string_view mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const bool old = node.opset() < 11;
  const std::optional<float> value = old ? node.real("value") : std::nullopt;
  const Value zero = number(0, DType::float32);
  const Integers pads =
      old ? node.required(&Node::integers, "pads") : fixed(node.structure(1, "pads").sizes());
  Value x = node.input(0);
  Value given = old ? zero : node.optional_input(2).value_or(zero);
  if (value) given = node.stored(Array::scalar(*value), "value");
  const Value filler = cast(reshape(given, {}), x.dtype());
  const auto given_axes = node.opset() < 18 ? std::nullopt : node.optional_integers(3, "axes");
  const Integers axes = resolve_axes(given_axes.value_or(axes_between(0, x.rank())), x.rank());
  const auto is_sane = [](std::int64_t size) {
    return size > -most_elements && size < most_elements;
  };
  require(pads.size() == 2 * axes.size() && std::ranges::all_of(pads, is_sane),
          "its pads must be two sizes for each of {} axes", axes.size());

  Shape zeros_before(x.rank());
  Shape zeros_after(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    x = crop(x, axes[i], {pads[i], pads[axes.size() + i]});
    const Margins margins{std::max<std::int64_t>(pads[i], 0),
                          std::max<std::int64_t>(pads[axes.size() + i], 0)};
    if (margins.before == 0 && margins.after == 0) continue;
    if (mode != "constant") {
      x = pad_by_copying(x, axes[i], margins, mode);
    } else if (x.known() || !is_public_zero(filler)) {
      x = pad_with(x, axes[i], margins, filler);
    } else {
      zeros_before[axes[i]] = margins.before;
      zeros_after[axes[i]] = margins.after;
    }
  }
  const Shape none(x.rank());
  if (zeros_before == none && zeros_after == none) return {x};
  return {pad(x.tensor(), zeros_before, zeros_after)};
}

}  // namespace tercet::onnx
