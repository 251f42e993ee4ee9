#include "tercet/functions.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "plan/recording.h"

namespace tercet {
namespace {

using namespace plan;

/// Beyond it, only numbers near 1 have a power that fits.
constexpr double largest_multiplied_power = 64;

Tensor record_real(std::string_view name, const Tensor& x) { return record(name, {floating(x)}); }

Tensor record_real(std::string_view name, const Tensor& x, const Tensor& y) {
  return record_binary(name, is_floating(y.dtype()) ? x : floating(x), y);
}

Tensor record_along(const char* name, const Tensor& x, std::int64_t axis) {
  return record(name, {floating(x)}, {{{"axis", {from_front(name, x, axis)}}}});
}

Tensor multiplied(const Tensor& x, int times) {
  if (times == 1) return x;
  const Tensor root = multiplied(x, times / 2);
  return times % 2 == 0 ? root * root : root * root * x;
}

/// Null unless `x` is a public constant.
const Array* constant_in(const Tensor& x) {
  const std::optional<Array>& values = TensorAccess::node(x)->attributes.values;
  return values ? &*values : nullptr;
}

}  // namespace

Tensor divide(const Tensor& x, const Tensor& y) {
  const Array* divisor = constant_in(y);
  if (divisor == nullptr) return record_real("divide", x, y);
  std::vector<double> factors = divisor->astype(DType::float64).to_vector<double>();
  require(std::ranges::count(factors, 0.0) == 0, "divide: the divisor is zero");
  // A tensor of factors keeps its precision only relative to the largest.
  if (factors.size() != 1) return record_real("divide", x, y);
  const Tensor dividend = is_floating(y.dtype()) ? x : floating(x);
  return astype(dividend * constant(Array(divisor->shape(), std::vector{1 / factors[0]})),
                common_type(dividend, y));
}

Tensor trunc_divide(const Tensor& x, const Tensor& y) {
  return record_binary("trunc_divide", x, y);
}

Tensor reciprocal(const Tensor& x) { return record_real("reciprocal", x); }

Tensor sqrt(const Tensor& x) { return record_real("sqrt", x); }

Tensor rsqrt(const Tensor& x) { return record_real("rsqrt", x); }

Tensor pow(const Tensor& x, const Tensor& exponent) { return record_real("pow", x, exponent); }

Tensor pow(const Tensor& x, double exponent) {
  if (std::fabs(exponent) == 0.5) return exponent > 0 ? sqrt(x) : rsqrt(x);
  if (exponent == 0) return broadcast_to(constant(Array::scalar(1).astype(x.dtype())), x.dims());
  const bool stays_whole = !is_floating(x.dtype()) && exponent > 0;
  if (exponent != std::trunc(exponent) ||
      std::fabs(exponent) > (stays_whole ? INT32_MAX : largest_multiplied_power)) {
    return pow(floating(x), constant(Array::scalar(exponent)));
  }
  return multiplied(exponent > 0 ? x : reciprocal(x), static_cast<int>(std::fabs(exponent)));
}

Tensor exp(const Tensor& x) { return record_real("exp", x); }

Tensor log(const Tensor& x) { return record_real("log", x); }

Tensor sin(const Tensor& x) { return record_real("sin", x); }

Tensor cos(const Tensor& x) { return record_real("cos", x); }

Tensor sigmoid(const Tensor& x) { return record_real("sigmoid", x); }

Tensor tanh(const Tensor& x) { return record_real("tanh", x); }

Tensor erf(const Tensor& x) { return record_real("erf", x); }

Tensor gelu(const Tensor& x, Gelu formula) {
  return record_real(formula == Gelu::erf ? "gelu" : "gelu_tanh", x);
}

Tensor silu(const Tensor& x) { return record_real("silu", x); }

Tensor softplus(const Tensor& x) { return record_real("softplus", x); }

Tensor softmax(const Tensor& x, std::int64_t axis) { return record_along("softmax", x, axis); }

Tensor log_softmax(const Tensor& x, std::int64_t axis) {
  return record_along("log_softmax", x, axis);
}

Tensor layer_norm(const Tensor& x, const Axes& axes, double epsilon) {
  require(epsilon >= 0, "layer_norm: epsilon must not be negative");
  Axes sorted = from_front("layer_norm", x, axes);
  std::ranges::sort(sorted);
  return record("layer_norm", {floating(x), constant(Array::scalar(epsilon))},
                {{{"axes", sorted}}});
}

}  // namespace tercet
