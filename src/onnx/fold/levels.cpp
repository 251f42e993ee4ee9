#include "onnx/fold/levels.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "onnx/fold/elementwise.h"
#include "onnx/fold/folding.h"
#include "tercet/functions.h"

namespace tercet::onnx {
namespace {

/// A quotient on shares is not exact, so it cannot show a tie. With this added before `floor`, what
/// is within its error of a half goes up every time, and not by chance.
constexpr double half_and_margin = 0.5 + 0x1p-14;

Value float_number(double value) { return number(value, DType::float32); }

Tensor float_tensor(const Value& x) { return cast(x, DType::float32).tensor(); }

struct LevelBounds {
  double lowest, highest;
};

LevelBounds bounds_of(DType dtype) {
  require(!is_floating(dtype) && dtype != DType::boolean && element_size(dtype) <= 2,
          "it quantizes to integers of 8 or 16 bits, not to {}", name_of(dtype));
  const double count = element_size(dtype) == 1 ? 0x1p8 : 0x1p16;
  const double lowest = casts_safely(DType::int8, dtype) ? -count / 2 : 0;
  return {lowest, lowest + count - 1};
}

/// Whole floating numbers, as integers that are converted only if something needs them so.
Value as_levels(const Tensor& whole, DType dtype) {
  return Value(Factored{whole, float_number(1), dtype, [=] { return tercet::cast(whole, dtype); }});
}

/// 2 · `half`, to the nearest whole number. One term steps at the ties that go up to an even
/// number, and the other at those that go down.
Tensor twice_rounded_to_even(const Tensor& half) {
  const Tensor rising = tercet::floor(half + 0.25);
  return rising + tercet::ceil(half - 0.25);
}

Tensor rounded_quotient(const Dequantized& x, const Value& scale) {
  if (can_fold({x.unit, scale})) {
    const Value factor = fold_reals({x.unit, scale}, DType::float32, [](auto at) {
      require(at[1] != 0, "its scale is zero");
      return at[0] / at[1] / 2;
    });
    return twice_rounded_to_even(record_pair(tercet::multiply, x.fraction, factor));
  }
  // Both are enlarged, so that a small scale keeps its digits.
  const Value unit = multiply(x.unit, float_number(0x1p8));
  const Tensor dividend = Dequantized{x.fraction, unit}.product().tensor();
  const Tensor divisor = multiply(scale, float_number(0x1p8)).tensor();
  return tercet::floor(dividend / divisor + half_and_margin);
}

/// From 0 to 255, for an operand that is within that range but for rounding.
Tensor nearest_byte(const Tensor& x) {
  return tercet::floor(255 - relu(255 - relu(x + half_and_margin)));
}

}  // namespace

Value Dequantized::product() const {
  if (public_number(unit) == 1 && unit.rank() == 0) return fraction;
  if (can_fold({fraction, unit})) return multiply(fraction, unit);
  return record_pair(tercet::multiply, fraction, unit);
}

Dequantized centred(const Value& levels, const std::optional<Value>& zero_point) {
  const DType dtype = levels.dtype();
  require(!is_floating(dtype) && dtype != DType::boolean && element_size(dtype) <= 4,
          "it needs quantized integers where it was given {}", name_of(dtype));
  const Value zero = zero_point.value_or(number(0, dtype));
  require(zero.dtype() == dtype, "a zero point of {} does not suit a tensor of {}",
          name_of(zero.dtype()), name_of(dtype));
  const double unit = element_size(dtype) == 1 ? 0x1p8 : 0x1p16;
  if (can_fold({levels, zero})) {
    return {
        fold_reals({levels, zero}, DType::float32, [&](auto at) { return (at[0] - at[1]) / unit; }),
        float_number(unit)};
  }
  Tensor difference = float_tensor(levels);
  if (zero_point) difference = difference - float_tensor(zero);
  return {difference / unit, float_number(unit)};
}

Dequantized dequantize(const Value& levels, const Quantization& quantization) {
  require(is_real(quantization.scale), "its scales must be floating");
  const auto [fraction, unit] = centred(levels, quantization.zero_point);
  return {fraction, multiply(cast(quantization.scale, DType::float32), unit)};
}

Value quantize(const Dequantized& x, const Quantization& quantization, DType dtype) {
  const LevelBounds bounds = bounds_of(dtype);
  const Value scale = cast(quantization.scale, DType::float32);
  const Value zero = quantization.zero_point.value_or(number(0, dtype));
  require(zero.dtype() == dtype, "a zero point of {} does not suit an output of {}",
          name_of(zero.dtype()), name_of(dtype));
  if (can_fold({x.fraction, x.unit, scale, zero})) {
    return fold_reals({x.product(), scale, zero}, dtype, [&](auto at) {
      require(at[1] != 0, "its scale is zero");
      const float quotient = static_cast<float>(at[0]) / static_cast<float>(at[1]);
      return std::clamp(std::nearbyint(quotient) + at[2], bounds.lowest, bounds.highest);
    });
  }
  Tensor levels = rounded_quotient(x, scale);
  if (quantization.zero_point) levels = levels + float_tensor(zero);
  const Tensor lowest = float_number(bounds.lowest).tensor();
  return as_levels(clamp(levels, lowest, float_number(bounds.highest).tensor()), dtype);
}

Value quantize(const Value& x, const Quantization& quantization, DType dtype) {
  return quantize(Dequantized{cast(x, DType::float32), float_number(1)}, quantization, dtype);
}

Values quantize_dynamically(const Value& x) {
  require(is_real(x), "it needs floating numbers where it was given {}", name_of(x.dtype()));
  const Tensor elements = float_tensor(x), zero = float_number(0).tensor();
  const Tensor above = tercet::maximum(tercet::max(elements), zero);
  const Tensor below = -tercet::minimum(tercet::min(elements), zero);
  const Tensor spread = above + below;
  // A tensor of zeros has the scale 1.
  const Tensor range =
      tercet::where(tercet::less(zero, spread), spread, float_number(255).tensor());
  const Tensor inverse = float_number(255).tensor() / range;
  const Tensor zero_point = nearest_byte(below * inverse);
  return {as_levels(nearest_byte(elements * inverse + zero_point), DType::uint8),
          Value(Factored{range, float_number(1 / 255.0), DType::float32}),
          as_levels(zero_point, DType::uint8)};
}

}  // namespace tercet::onnx
