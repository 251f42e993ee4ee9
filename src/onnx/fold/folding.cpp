#include "onnx/fold/folding.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/gather.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/factored.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/import/weights.h"
#include "tercet/factors.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

Shape common_shape(const Values& operands) {
  Shape shape;
  for (const Value& operand : operands) {
    const Shape& own = operand.known()->array.shape();
    const std::optional<Shape> both = broadcast_shapes(shape, own);
    if (!both) refuse("the shapes {} and {} do not broadcast", to_string(shape), to_string(own));
    shape = *both;
  }
  return shape;
}

Value stretched(const Value& x, const Shape& shape) {
  Known known = *x.known();
  if (known.array.shape() == shape) return x;
  const Gather gather = Gather(known.array.shape()).broadcast_to(shape);
  known.array = gather.apply(known.array);
  if (known.batched) known.batched = gather.apply(*known.batched);
  return Value(std::move(known));
}

std::vector<double> reals_of(const Value& x) {
  if (x.known()->batched) refuse_open_batch("using the batch size as a floating number");
  return x.known()->array.to_vector<double>();
}

template <class T, class Elements>
std::vector<T> map_elements(const Values& operands, const Shape& shape, Elements elements_of,
                            const std::function<T(std::span<const T>)>& formula) {
  std::vector<std::vector<T>> columns;
  for (const Value& operand : operands) {
    columns.push_back(std::invoke(elements_of, stretched(operand, shape)));
  }
  std::vector<T>& result = columns[0];
  std::vector<T> arguments(columns.size(), T{0});
  for (std::size_t i = 0; i < result.size(); ++i) {
    for (std::size_t k = 0; k < columns.size(); ++k) arguments[k] = columns[k][i];
    result[i] = formula(arguments);
  }
  return std::move(result);
}

template <class OnReals>
Value combine(const Value& x, const Value& y, Tensor (*record)(const Tensor&, const Tensor&),
              OnReals on_reals, Dim (*on_sizes)(Dim, Dim)) {
  if (!can_fold({x, y})) return record_pair(record, x, y);
  if (is_floating(x.dtype()) || is_floating(y.dtype())) {
    return fold_reals({x, y}, is_floating(x.dtype()) ? x.dtype() : y.dtype(),
                      [&](auto pair) { return on_reals(pair[0], pair[1]); });
  }
  return fold_sizes({x, y}, x.dtype(), [&](auto pair) { return on_sizes(pair[0], pair[1]); });
}

/// As the integer type `dtype` holds it.
Dim wrapped(Dim size, DType dtype) {
  if (size.batched() || element_size(dtype) == sizeof(std::int64_t)) return size;
  const std::int64_t period = std::int64_t{1} << (8 * element_size(dtype));
  const std::int64_t low = size.factor() & (period - 1);
  const bool is_signed = casts_safely(DType::int8, dtype);
  return is_signed && low >= period / 2 ? low - period : low;
}

}  // namespace

Value add(const Value& x, const Value& y) { return combine(x, y, tercet::add, std::plus(), plus); }

Value subtract(const Value& x, const Value& y) {
  return combine(x, y, tercet::subtract, std::minus(), minus);
}

bool is_exact_factor(const Value& factor) {
  const Value& elements = factor.unrepeated();
  const std::optional<Secret> secret = elements.secret();
  if (!secret || secret->store->publicity() != Publicity::by_use) return false;
  return is_floating(elements.dtype()) && (elements.is_publishable() || elements.rank() == 0) &&
         worth_folding(elements.dims(), 0);
}

Value scaled_by_digits(const Value& x, const Value& factor) {
  const Dims dims = joint_dims({x, factor});
  const Value& elements = factor.unrepeated();
  const Value digits(Known{factor_digits(elements.known()->array), elements.secret()});
  return broadcast_to(Value(record_pair(scale, x, digits)), dims);
}

Value multiply(const Value& x, const Value& y) {
  if (const std::optional<Value> product = multiply_factored(x, y)) return *product;
  if (!can_fold({x, y}) && is_floating(x.dtype()) && is_floating(y.dtype())) {
    if (is_exact_factor(y)) return scaled_by_digits(x, y);
    if (is_exact_factor(x)) return scaled_by_digits(y, x);
  }
  return combine(x, y, tercet::multiply, std::multiplies(), times);
}

Value cast(const Value& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.factored() && is_floating(dtype)) return as_floating(*x.factored(), dtype);
  if (!x.known()) {
    return casts_safely(x.dtype(), dtype) ? astype(x.tensor(), dtype)
                                          : tercet::cast(x.tensor(), dtype);
  }
  if (dtype == DType::boolean) {
    return fold_reals({x}, dtype, [](auto one) { return one[0] != 0 ? 1 : 0; });
  }
  if (is_floating(dtype)) return fold_reals({x}, dtype, [](auto one) { return one[0]; });
  if (is_floating(x.dtype()))
    return fold_reals({x}, dtype, [](auto one) { return std::trunc(one[0]); });
  return fold_sizes({x}, dtype, [&](auto one) { return wrapped(one[0], dtype); });
}

Value number(double value, DType dtype) { return Value(Known{Array::scalar(value).astype(dtype)}); }

bool can_fold(const Values& operands) {
  if (!all_known(operands)) return false;
  std::int64_t largest = 0;
  for (const Value& operand : operands) largest = std::max(largest, operand.known()->array.size());
  return worth_folding(to_dims(common_shape(operands)), largest);
}

Value fold_reals(const Values& operands, DType dtype,
                 const std::function<double(std::span<const double>)>& formula) {
  const Shape shape = common_shape(operands);
  const Array result(shape, map_elements(operands, shape, reals_of, formula));
  return Value(Known{result.astype(dtype), secret_of(operands)});
}

Value fold_sizes(const Values& operands, DType dtype,
                 const std::function<Dim(std::span<const Dim>)>& formula) {
  const Shape shape = common_shape(operands);
  return Value::of_sizes(shape, map_elements(operands, shape, &Value::sizes, formula), dtype,
                         secret_of(operands));
}

}  // namespace tercet::onnx
