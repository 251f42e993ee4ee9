#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "onnx/file/tensors.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"

namespace tercet::onnx {
namespace {

constexpr std::int64_t longest_range = 1 << 22;

template <class T>
Array list(const std::vector<T>& values) {
  return Array({std::ssize(values)}, values);
}

/// These affect only 8-bit floating types, which are refused as a target.
void read_float8_attributes(Node& node) {
  node.flag("saturate", true);
  node.choice("round_mode", {"up", "down", "nearest"});
}

/// The nearest number with 8 significant bits.
double as_bfloat16(double x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(fraction, 8)), exponent - 8);
  return std::fabs(rounded) < 0x1p128 ? rounded : rounded * HUGE_VAL;
}

Dim only_element(const Value& value) {
  const Dims elements = value.sizes();
  require(elements.size() == 1, "it needs a scalar where it was given {} numbers", elements.size());
  return elements[0];
}

void require_short(double count) {
  require(count <= longest_range, "it has more than {} elements; store them, or make them an input",
          longest_range);
}

Value range_of_reals(const Value& start, const Value& limit, const Value& delta) {
  const auto only_number = [](const Value& value) {
    const std::optional<double> number = public_number(value);
    if (!number) refuse("its start, limit and delta must be scalars");
    return *number;
  };
  const double first = only_number(start);
  const double step = only_number(delta);
  const double count = std::ceil((only_number(limit) - first) / step);
  require(step != 0, "its delta is zero");
  require_short(count);
  std::vector<double> elements(static_cast<std::size_t>(std::max(count, 0.0)));
  for (std::size_t i = 0; i < elements.size(); ++i)
    elements[i] = first + static_cast<double>(i) * step;
  return Value(Known{list(elements).astype(start.dtype())});
}

}  // namespace

Values import_identity(Node& node) { return {node.input(0)}; }

Values import_dropout(Node& node) {
  // The ratio and the seed matter only in training.
  if (node.opset() < 12) node.real("ratio");
  if (node.opset() >= 12) node.integer("seed");
  const Value x = node.input(0);
  if (node.opset() < 12) return {x};
  node.optional_input(1);
  require(node.optional_integers(2, "training_mode").value_or(Integers{0}) == Integers{0},
          "training_mode = 1 is not supported; export the model in evaluation mode");
  if (!node.is_used(1)) return {x};
  return {x, broadcast_to(number(1, DType::boolean), x.dims())};
}

Values import_cast(Node& node) {
  read_float8_attributes(node);
  const std::int64_t to = node.required(&Node::integer, "to");
  if (node.output_form() != Form::number && node.output_form() != Form::marked)
    return {node.input(0)};
  const std::optional<DType> dtype = dtype_for(to);
  if (!dtype) node.report(fmt::format("to = {} is not supported", type_name(to)));
  const Value result = cast(node.input(0), dtype.value_or(DType::float32));
  if (to != bfloat16_type || !result.known()) return {result};
  return {fold_reals({result}, DType::float32, [](auto at) { return as_bfloat16(at[0]); })};
}

Values import_cast_like(Node& node) {
  read_float8_attributes(node);
  return {cast(node.input(0), node.input(1).dtype())};
}

Values import_constant(Node& node) {
  std::vector<Array> given;
  if (const auto value = node.tensor("value")) given.push_back(*value);
  if (const auto value = node.real("value_float")) given.push_back(Array::scalar(*value));
  if (const auto value = node.integer("value_int")) given.push_back(Array::scalar(*value));
  if (const auto values = node.reals("value_floats")) given.push_back(list(*values));
  if (const auto values = node.integers("value_ints")) given.push_back(list(*values));
  if (given.size() != 1 && node.problems().empty()) node.report("it needs one numeric value");
  return {node.stored(given.empty() ? Array() : given[0])};
}

Values import_constant_of_shape(Node& node) {
  const Array value = node.tensor("value").value_or(Array::scalar(0.0F));
  const Dims dims = node.structure(0, "shape").sizes();
  require(value.size() == 1, "its value must have one element");
  return {broadcast_to(node.stored(value.reshape({})), dims)};
}

Values import_shape(Node& node) {
  const std::optional<std::int64_t> start = node.integer("start");
  const std::optional<std::int64_t> end = node.integer("end");
  const Dims dims = node.input(0).dims();
  const std::int64_t rank = std::ssize(dims);
  const auto position = [&](std::int64_t axis) {
    return dims.begin() + std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const auto first = position(start.value_or(0));
  const Dims part(first, std::max(first, position(end.value_or(rank))));
  return {Value::of_sizes({std::ssize(part)}, part)};
}

Values import_size(Node& node) { return {Value::of_sizes({}, {product(node.input(0).dims())})}; }

Values import_range(Node& node) {
  node.integer("stash_type");  // the least precision to compute in; doubles are used
  if (const Value first = node.structure(0, "start"); is_real(first)) {
    const Value limit = node.structure(1, "limit");
    return {range_of_reals(first, limit, node.structure(2, "delta"))};
  }
  const std::int64_t start = fixed(only_element(node.structure(0, "start")));
  const std::int64_t span = fixed(minus(only_element(node.structure(1, "limit")), start));
  const std::int64_t delta = fixed(only_element(node.structure(2, "delta")));
  const std::int64_t whole_steps = fixed(quotient(span, delta));
  require_short(std::ceil(static_cast<double>(span) / static_cast<double>(delta)));
  const bool empty = span == 0 || (span < 0) != (delta < 0);
  const std::int64_t count = empty ? 0 : whole_steps + (span % delta != 0 ? 1 : 0);
  Integers elements(count);
  for (std::int64_t i = 0; i < count; ++i) elements[i] = start + i * delta;
  return {Value(Known{list(elements).astype(node.input(0).dtype())})};
}

}  // namespace tercet::onnx
