#include "tercet/array.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"

namespace tercet {
namespace {

/// IEEE 754 binary16.
struct Half {
  std::uint16_t bits;
};

double widen(Half half) {
  const int exponent = (half.bits >> 10) & 31;
  const int fraction = half.bits & 1023;
  double size = std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : NAN;
  return (half.bits >> 15) != 0 ? -size : size;
}

template <class T>
T widen(T value) {
  return value;
}

Half to_half(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::fabs(value);
  int bits = std::isnan(value) ? 0x7e00 : 0x7c00;
  if (size < 65520) {
    const int exponent = size == 0 ? -14 : std::max(std::ilogb(size), -14);
    bits =
        (exponent + 14) * 1024 + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  }
  return {static_cast<std::uint16_t>(sign | bits)};
}

/// False if `value` is not one of an integer type `To`.
template <class To, class From>
bool convert(From value, To& result) {
  if constexpr (std::is_same_v<To, Half>) {
    result = to_half(static_cast<double>(value));
    return true;
  } else if constexpr (std::is_floating_point_v<To>) {
    result = static_cast<To>(value);
    return true;
  } else {
    const auto exact = static_cast<long double>(value);
    const bool fits =
        exact >= std::numeric_limits<To>::min() && exact <= std::numeric_limits<To>::max();
    if (fits) result = static_cast<To>(exact);
    return fits && result == exact;
  }
}

template <class F>
void with_type(DType dtype, const F& use) {
  switch (dtype) {
    case DType::boolean:
      return use(bool{});
    case DType::int8:
      return use(std::int8_t{});
    case DType::int16:
      return use(std::int16_t{});
    case DType::int32:
      return use(std::int32_t{});
    case DType::int64:
      return use(std::int64_t{});
    case DType::uint8:
      return use(std::uint8_t{});
    case DType::uint16:
      return use(std::uint16_t{});
    case DType::uint32:
      return use(std::uint32_t{});
    case DType::uint64:
      return use(std::uint64_t{});
    case DType::float16:
      return use(Half{});
    case DType::float32:
      return use(float{});
    case DType::float64:
      return use(double{});
  }
}

}  // namespace

Array::Array() : Array(DType::float32, {0}, {}) {}

Array::Array(DType dtype, Shape shape, std::vector<std::byte> bytes)
    : dtype_(dtype), shape_(std::move(shape)) {
  const std::size_t needed = element_count(shape_) * element_size(dtype);
  if (bytes.size() != needed) {
    refuse("an array of shape {} has {} elements, but {} were given", to_string(shape_),
           element_count(shape_), bytes.size() / element_size(dtype));
  }
  if (dtype == DType::boolean) {
    for (std::byte& flag : bytes) flag = std::min(flag, std::byte{1});
  }
  bytes_ = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
}

std::int64_t Array::size() const { return element_count(shape_); }

Array Array::reshape(Shape shape) const {
  require(element_count(shape) == size(), "reshape: {} and {} differ in size", to_string(shape_),
          to_string(shape));
  Array result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Array Array::astype(DType dtype) const {
  if (dtype == dtype_) return *this;
  const std::int64_t count = size();
  std::vector<std::byte> bytes(count * element_size(dtype));
  with_type(dtype_, [&]<class From>(From) {
    with_type(dtype, [&]<class To>(To) {
      const auto* source = reinterpret_cast<const From*>(bytes_->data());
      auto* target = reinterpret_cast<To*>(bytes.data());
      for (std::int64_t i = 0; i < count; ++i) {
        if (!convert(widen(source[i]), target[i])) {
          refuse("the value at {} is not a whole number in the range of {}", position_in(shape_, i),
                 name_of(dtype));
        }
      }
    });
  });
  return {dtype, shape_, std::move(bytes)};
}

}  // namespace tercet
