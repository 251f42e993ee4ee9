#include "ring/encoding.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ring/arithmetic.h"
#include "ring/wide.h"

namespace tercet::ring {
namespace {

bool fits_a_word(const Ring& ring) {
  return ring.kind() == Ring::Kind::power_of_two && ring.width() <= 64;
}

struct Encoding {
  const Shape& shape;
  const Ring& ring;
  int scale;
  int size_bits;
  const std::string& what;

  [[noreturn]] void refuse_element(std::int64_t offset, double value) const {
    const std::string where = shape.empty() ? what : what + " at " + position_in(shape, offset);
    require(!std::isnan(value), "{} is NaN; replace or remove the missing values", where);
    require(!std::isinf(value), "{} is infinite, which is outside every ring's range", where);
    const char* option = ring.kind() == Ring::Kind::any_modulus ? "--modulus" : "--ring";
    require(
        size_bits != whole_ring,
        "{} is out of range: in {} numbers are signed, and smaller than half its size; choose a "
        "larger {}",
        where, ring.name(), option);
    refuse(
        "{} is out of range: in {} with {} fractional bits its size must be below 2^{}; scale it "
        "down, or choose a larger {}{}",
        where, ring.name(), scale, size_bits - scale, option,
        scale > 0 ? " or fewer --frac-bits" : "");
  }

  /// `Real` holds every value of `T` exactly. `store` says whether the ring has the number.
  template <class T, class Real, class Store>
  void for_each(const Array& values, Store store) const {
    const auto* numbers = reinterpret_cast<const T*>(values.bytes().data());
    const Real factor = std::ldexp(Real{1}, scale);
    const Real limit = std::ldexp(Real{1}, size_bits == whole_ring ? ring.width() : size_bits);
    // It goes on after a bad element, or the time of the refusal would tell others its position.
    const std::int64_t count = values.size();
    std::int64_t first_bad = count;
    for (std::int64_t i = 0; i < count; ++i) {
      const Real scaled = std::rint(static_cast<Real>(numbers[i]) * factor);
      if (!(std::fabs(scaled) < limit) || !store(i, scaled)) first_bad = std::min(first_bad, i);
    }
    if (first_bad < count) refuse_element(first_bad, static_cast<double>(numbers[first_bad]));
  }

  template <class T>
  RingTensor from(const Array& values) const {
    if (!fits_a_word(ring)) {
      RingTensor x(ring, shape);
      for_each<T, long double>(values, [&](std::int64_t i, long double number) {
        return store_signed(ring, x.data() + i * ring.word_size(), number);
      });
      return x;
    }
    using Real = std::conditional_t<std::is_floating_point_v<T>, double, long double>;
    const RingTensor x(Ring::bits(64), shape);
    std::int64_t* words = x.words<std::int64_t>().data();
    const Real half = std::ldexp(Real{1}, ring.width() - 1);
    for_each<T, Real>(values, [&](std::int64_t i, Real number) {
      if (number < -half || number >= half) return false;
      words[i] = static_cast<std::int64_t>(number);
      return true;
    });
    return convert(x, ring);
  }
};

template <class T>
Array decode_as(const RingTensor& x, int scale, const std::string& what) {
  std::vector<std::byte> bytes(x.size() * sizeof(T));
  auto* numbers = reinterpret_cast<T*>(bytes.data());
  const auto for_each = [&]<class Real>(Real factor, auto load) {
    std::int64_t first_bad = x.size();
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const Real number = static_cast<Real>(load(i)) * factor;
      const bool is_bad =
          number < std::numeric_limits<T>::lowest() || number > std::numeric_limits<T>::max();
      first_bad = std::min(first_bad, is_bad ? i : x.size());
      numbers[i] = static_cast<T>(is_bad ? 0 : number);
    }
    if (first_bad < x.size()) {
      fail(Failure::range, "{} at {} is outside the range of {}", what,
           position_in(x.shape(), first_bad), name_of(dtype_of<T>()));
    }
  };
  if (fits_a_word(x.ring())) {
    using Real = std::conditional_t<std::is_floating_point_v<T>, double, long double>;
    const RingTensor wide = convert_signed(x, Ring::bits(64));
    const std::int64_t* words = wide.words<std::int64_t>().data();
    for_each(std::ldexp(Real{1}, -scale), [&](std::int64_t i) { return words[i]; });
  } else {
    for_each(std::ldexp(1.0L, -scale), [&](std::int64_t i) {
      return load_signed(x.ring(), x.data() + i * x.ring().word_size());
    });
  }
  return {dtype_of<T>(), x.shape(), std::move(bytes)};
}

}  // namespace

RingTensor encode(const Array& values, const Ring& ring, int scale, int size_bits,
                  const std::string& what) {
  const Encoding encoding{values.shape(), ring, scale, size_bits, what};
  if (values.dtype() == DType::float32) return encoding.from<float>(values);
  if (values.dtype() == DType::uint64) return encoding.from<std::uint64_t>(values);
  if (is_floating(values.dtype())) return encoding.from<double>(values.astype(DType::float64));
  return encoding.from<std::int64_t>(values.astype(DType::int64));
}

Array decode(const RingTensor& x, int scale, DType dtype, const std::string& what) {
  ensure(!x.is_blank() && (scale == 0 || is_floating(dtype)), "a tensor cannot be decoded");
  switch (dtype) {
    case DType::boolean:
      return decode_as<bool>(x, scale, what);
    case DType::int8:
      return decode_as<std::int8_t>(x, scale, what);
    case DType::int16:
      return decode_as<std::int16_t>(x, scale, what);
    case DType::int32:
      return decode_as<std::int32_t>(x, scale, what);
    case DType::int64:
      return decode_as<std::int64_t>(x, scale, what);
    case DType::uint8:
      return decode_as<std::uint8_t>(x, scale, what);
    case DType::uint16:
      return decode_as<std::uint16_t>(x, scale, what);
    case DType::uint32:
      return decode_as<std::uint32_t>(x, scale, what);
    case DType::uint64:
      return decode_as<std::uint64_t>(x, scale, what);
    case DType::float32:
      return decode_as<float>(x, scale, what);
    default:
      return decode_as<double>(x, scale, what).astype(dtype);
  }
}

}  // namespace tercet::ring
