#include "tercet/functions.h"

#include <cmath>

#include "base/require.h"
#include "base/shapes.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "onnx/fold/moves.h"
#include "onnx/fold/sizes.h"
#include "onnx/operators/operators.h"

namespace tercet::onnx {
namespace {

Value whole(std::int64_t value) { return Value::of_sizes({}, {value}); }

/// Exactly, from the exponent's bits. No step is larger than the result.
Value integer_power(const Value& x, const Value& exponent) {
  // An exponent outside 0 to 255 gives a result in range only through its parity: 0, 1 or -1.
  const Value negative = less(exponent, whole(0));
  const Value outside = logical_or(negative, less(whole(255), exponent));
  const Value wide = cast(x, DType::int64);
  const Value base = where(logical_and(negative, less(whole(1), abs(wide))), whole(0), wide);
  Value rest = cast(cast(exponent, DType::uint8), DType::int64);
  Value power = whole(1);
  for (std::int64_t bit = 128; bit > 0; bit /= 2) {
    const Value is_set = less_equal(whole(bit), rest);
    rest = subtract(rest, where(is_set, whole(bit), whole(0)));
    const Value factor = where(bit == 1 ? is_set : logical_or(is_set, outside), base, whole(1));
    power = multiply(multiply(power, power), factor);
  }
  return power;
}

Value real_power(const Value& x, const Value& exponent) {
  if (can_fold({x, exponent})) {
    return fold_reals({x, exponent}, DType::float64,
                      [](auto at) { return std::pow(at[0], at[1]); });
  }
  const Tensor base = x.tensor();
  const std::optional<double> number = public_number(exponent);
  if (!number) return pow(base, exponent.tensor());
  require(std::isfinite(*number), "its exponent is NaN or infinite");
  Dims dims = x.dims();
  dims.insert(dims.begin(), std::max<std::int64_t>(exponent.rank() - x.rank(), 0), 1);
  return reshape(Value(pow(base, *number)), dims);
}

/// The result is an integer too, with its fraction dropped.
Value power_of_integer(const Value& x, const Value& exponent) {
  const std::optional<double> known = public_number(exponent);
  if (!x.known() && known && *known >= 0 && *known == std::floor(*known)) {
    return real_power(x, exponent);
  }
  if (!is_real(exponent)) return integer_power(x, exponent);
  const Value is_whole = equal(floor(exponent), exponent);
  const Value zero = number(0, exponent.dtype());
  const Value exact = integer_power(x, cast(where(is_whole, exponent, zero), DType::int64));
  const Value root = real_power(where(is_whole, number(1, x.dtype()), x), exponent);
  // So that a root that is whole is not lost to an error in the last places.
  const Value margin = number(root.known() ? 0 : 0x1p-10, DType::float64);
  return where(is_whole, exact, cast(add(root, margin), DType::int64));
}

}  // namespace

Values import_sqrt(Node& node) { return {sqrt(node.input(0))}; }

Values import_exp(Node& node) { return {exp(node.input(0))}; }

Values import_log(Node& node) { return {log(node.input(0))}; }

Values import_reciprocal(Node& node) {
  return {apply_real(
      node.input(0), [](double x) { return 1 / x; }, reciprocal)};
}

Values import_sin(Node& node) {
  return {apply_real(
      node.input(0), [](double x) { return std::sin(x); }, tercet::sin)};
}

Values import_cos(Node& node) {
  return {apply_real(
      node.input(0), [](double x) { return std::cos(x); }, tercet::cos)};
}

Values import_erf(Node& node) {
  return {apply_real(
      node.input(0), [](double x) { return std::erf(x); }, tercet::erf)};
}

Values import_pow(Node& node) {
  const Value x = node.input(0);
  const Value exponent = node.input(1);
  return {cast(is_real(x) ? real_power(x, exponent) : power_of_integer(x, exponent), x.dtype())};
}

}  // namespace tercet::onnx
