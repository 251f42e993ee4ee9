#include "onnx/fold/factored.h"

#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "tercet/operations.h"

namespace tercet::onnx {
namespace {

/// The scale of a dynamically quantized tensor, perhaps with those of weights.
bool is_scale(const Value& x) { return x.factored() && x.factored()->mantissa.rank() == 0; }

Value joint_factor(const Value& x, const Value& y) {
  return fold_reals({x, y}, DType::float32, [](auto at) { return at[0] * at[1]; });
}

/// With all the precision of a known `factor`, which costs more for each element of `x`.
Tensor times_exactly(const Tensor& x, const Value& factor) {
  if (factor.secret() && worth_folding(factor.dims(), 0))
    return scaled_by_digits(x, factor).tensor();
  return record_pair(tercet::multiply, x, factor);
}

/// `x` is factored. If only one operand is a scale, that is `x`.
std::optional<Value> ordered_product(const Value& x, const Value& y) {
  const auto& [mantissa, factor, dtype, record_integers] = *x.factored();
  if (y.known()) {
    if (!can_fold({factor, y})) return std::nullopt;
    const Value product(Factored{mantissa, joint_factor(factor, y), dtype});
    return is_scale(x) ? product : product.tensor();
  }
  if (!is_scale(x)) return std::nullopt;
  const Factored* other = y.factored();
  if (other == nullptr || !can_fold({factor, other->factor}))
    return times_exactly(y.tensor(), factor) * mantissa;
  const Value joint = joint_factor(factor, other->factor);
  if (is_scale(y)) return Value(Factored{mantissa * other->mantissa, joint, dtype});
  return astype(other->mantissa * times_exactly(mantissa, joint), dtype);
}

}  // namespace

Tensor record_product(const Factored& x) {
  if (x.record_integers) return x.record_integers();
  return astype(x.mantissa.rank() == 0 ? times_exactly(x.mantissa, x.factor)
                                       : record_pair(tercet::multiply, x.mantissa, x.factor),
                x.dtype);
}

Value as_floating(const Factored& x, DType dtype) {
  if (x.factor.rank() == 0 && public_number(x.factor) == 1) return astype(x.mantissa, dtype);
  return Value(Factored{x.mantissa, x.factor, dtype});
}

std::optional<Value> multiply_factored(const Value& x, const Value& y) {
  if ((!x.factored() && !y.factored()) || !is_real(x) || !is_real(y)) return std::nullopt;
  return !x.factored() || is_scale(y) ? ordered_product(y, x) : ordered_product(x, y);
}

}  // namespace tercet::onnx
