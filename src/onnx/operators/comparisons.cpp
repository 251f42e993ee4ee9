#include <algorithm>
#include <cmath>
#include <limits>

#include "base/require.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/operators/operators.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

enum class Side { low, high };

/// Where a public bound excludes no number, if it does so anywhere. That is how exporters write
/// "no bound": as infinity, or as the last number of its type.
std::optional<Value> open_ends(const Value& bound, Side side) {
  const Value& elements = bound.unrepeated();
  if (!elements.is_public() || elements.known()->batched) return std::nullopt;
  const double last = is_real(bound) ? std::numeric_limits<float>::max() : 0x1p63;
  const Value open = fold_reals({elements}, DType::boolean, [&](auto at) {
    return (side == Side::low ? -at[0] : at[0]) >= last;
  });
  const std::span<const std::byte> flags = open.known()->array.bytes();
  if (std::ranges::count(flags, std::byte{1}) == 0) return std::nullopt;
  return broadcast_to(open, bound.dims());
}

Value bounded(const Value& x, const Value& bound, Side side) {
  const auto apply = [&](const Value& y) {
    return side == Side::low ? maximum(x, y) : minimum(x, y);
  };
  if (can_fold({x, bound})) return apply(bound);
  if (const std::optional<Value> open = open_ends(bound, side)) {
    return where(*open, x, apply(where(*open, number(0, bound.dtype()), bound)));
  }
  return apply(bound);
}

Value extreme_of(const Values& operands, Side side) {
  Value result = operands[0];
  for (const Value& next : std::span(operands).subspan(1)) {
    result = open_ends(result, side) ? bounded(next, result, side) : bounded(result, next, side);
  }
  return result;
}

/// Shares hold only finite numbers.
template <class Test>
Value classify(const Value& x, const Test& test) {
  const Value& elements = x.unrepeated();
  if (!elements.known()) return broadcast_to(number(0, DType::boolean), x.dims());
  return broadcast_to(fold_reals({elements}, DType::boolean, [&](auto at) { return test(at[0]); }),
                      x.dims());
}

}  // namespace

Values import_less(Node& node) { return {less(node.input(0), node.input(1))}; }

Values import_less_or_equal(Node& node) { return {less_equal(node.input(0), node.input(1))}; }

Values import_greater(Node& node) { return {less(node.input(1), node.input(0))}; }

Values import_greater_or_equal(Node& node) { return {less_equal(node.input(1), node.input(0))}; }

Values import_equal(Node& node) { return {equal(node.input(0), node.input(1))}; }

Values import_not(Node& node) { return {logical_not(node.input(0))}; }

Values import_and(Node& node) { return {logical_and(node.input(0), node.input(1))}; }

Values import_or(Node& node) { return {logical_or(node.input(0), node.input(1))}; }

Values import_xor(Node& node) { return {logical_xor(node.input(0), node.input(1))}; }

Values import_where(Node& node) { return {where(node.input(0), node.input(1), node.input(2))}; }

Values import_is_nan(Node& node) {
  return {classify(node.input(0), [](double x) { return std::isnan(x); })};
}

Values import_is_inf(Node& node) {
  const bool negative = node.flag("detect_negative", true);
  const bool positive = node.flag("detect_positive", true);
  return {classify(node.input(0),
                   [&](double x) { return std::isinf(x) && (x < 0 ? negative : positive); })};
}

Values import_max(Node& node) { return {extreme_of(node.inputs(), Side::low)}; }

Values import_min(Node& node) { return {extreme_of(node.inputs(), Side::high)}; }

Values import_clip(Node& node) {
  const bool old = node.opset() < 11;
  const std::optional<float> least_given = old ? node.real("min") : std::nullopt;
  const std::optional<float> most_given = old ? node.real("max") : std::nullopt;
  const auto read_bound = [&](std::optional<float> given, std::string_view name,
                              std::size_t index) -> std::optional<Value> {
    if (!old) return node.optional_input(index);
    if (!given) return std::nullopt;
    return node.stored_input(Array::scalar(*given), name, index);
  };
  const std::optional<Value> low = read_bound(least_given, "min", 1);
  const std::optional<Value> high = read_bound(most_given, "max", 2);
  Value x = node.input(0);
  if (low && high && !x.known() && !open_ends(*low, Side::low) && !open_ends(*high, Side::high)) {
    const Tensor least = reshape(*low, {}).tensor();
    return {clamp(x.tensor(), least, reshape(*high, {}).tensor())};
  }
  if (low) x = bounded(x, reshape(*low, {}), Side::low);
  if (high) x = bounded(x, reshape(*high, {}), Side::high);
  return {x};
}

}  // namespace tercet::onnx
