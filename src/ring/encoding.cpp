#include "ring/encoding.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "ring/arithmetic.h"

namespace tercet::ring {
namespace {

template <class T>
std::span<const T> elements(const Array& array) {
  return {reinterpret_cast<const T*>(array.bytes().data()), static_cast<std::size_t>(array.size())};
}

struct Encoding {
  const Array& values;
  const Ring& ring;
  int scale;
  int size_bits;
  const std::string& what;

  [[noreturn]] void refuse_element(std::int64_t offset, double value) const {
    const std::string where =
        values.shape().empty() ? what : what + " at " + position_in(values.shape(), offset);
    require(!std::isnan(value), "{} is NaN; replace or remove the missing values", where);
    require(!std::isinf(value), "{} is infinite, which is outside every ring's range", where);
    refuse(
        "{} is out of range: in {} with {} fractional bits its size must be below 2^{}; scale it "
        "down, or choose a larger --ring{}",
        where, ring.name(), scale, size_bits - scale, scale > 0 ? " or fewer --frac-bits" : "");
  }

  /// `Word` is signed, and at least as wide as the ring.
  template <class Word, class T>
  RingTensor from(const Array& source) const {
    const RingTensor words(Ring::bits(8 * sizeof(Word)), values.shape());
    Word* word = words.words<Word>().data();
    const double factor = std::ldexp(1, scale);
    const double limit = std::ldexp(1, size_bits);
    const std::span<const T> numbers = elements<T>(source);
    for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
      if constexpr (std::is_floating_point_v<T>) {
        const double scaled = std::rint(numbers[i] * factor);
        if (!(std::fabs(scaled) < limit)) refuse_element(i, numbers[i]);
        word[i] = static_cast<Word>(scaled);
      } else {
        const __int128_t number = numbers[i];
        const int room = std::clamp(size_bits - scale, 0, 64);
        if ((number < 0 ? -number : number) >> room != 0) refuse_element(i, 0);
        word[i] = number == 0 ? 0 : static_cast<Word>(number << scale);
      }
    }
    return convert(words, ring);
  }

  template <class Word>
  RingTensor with_words() const {
    if (values.dtype() == DType::float32) return from<Word, float>(values);
    if (values.dtype() == DType::uint64) return from<Word, std::uint64_t>(values);
    if (is_floating(values.dtype())) return from<Word, double>(values.astype(DType::float64));
    return from<Word, std::int64_t>(values.astype(DType::int64));
  }
};

template <class Word, class T>
Array decode_as(const RingTensor& x, int scale, const std::string& what) {
  const RingTensor words = convert_signed(x, Ring::bits(8 * sizeof(Word)));
  const Word* word = words.words<Word>().data();
  std::vector<std::byte> bytes(x.size() * sizeof(T));
  auto* numbers = reinterpret_cast<T*>(bytes.data());
  const double factor = std::ldexp(1, -scale);
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if constexpr (std::is_floating_point_v<T>) {
      numbers[i] = static_cast<T>(static_cast<double>(word[i]) * factor);
    } else {
      numbers[i] = static_cast<T>(word[i]);
      if (static_cast<__int128_t>(numbers[i]) != word[i]) {
        fail(Failure::range, "{} at {} is outside the range of {}", what, position_in(x.shape(), i),
             name_of(dtype_of<T>()));
      }
    }
  }
  return {dtype_of<T>(), x.shape(), std::move(bytes)};
}

template <class Word>
Array decode_words(const RingTensor& x, int scale, DType dtype, const std::string& what) {
  switch (dtype) {
    case DType::boolean:
      return decode_as<Word, bool>(x, scale, what);
    case DType::int8:
      return decode_as<Word, std::int8_t>(x, scale, what);
    case DType::int16:
      return decode_as<Word, std::int16_t>(x, scale, what);
    case DType::int32:
      return decode_as<Word, std::int32_t>(x, scale, what);
    case DType::int64:
      return decode_as<Word, std::int64_t>(x, scale, what);
    case DType::uint8:
      return decode_as<Word, std::uint8_t>(x, scale, what);
    case DType::uint16:
      return decode_as<Word, std::uint16_t>(x, scale, what);
    case DType::uint32:
      return decode_as<Word, std::uint32_t>(x, scale, what);
    case DType::uint64:
      return decode_as<Word, std::uint64_t>(x, scale, what);
    case DType::float32:
      return decode_as<Word, float>(x, scale, what);
    default:
      return decode_as<Word, double>(x, scale, what).astype(dtype);
  }
}

}  // namespace

RingTensor encode(const Array& values, const Ring& ring, int scale, int size_bits,
                  const std::string& what) {
  ensure(size_bits < ring.width(), "a range is wider than its ring");
  const Encoding encoding{values, ring, scale, size_bits, what};
  return ring.width() <= 64 ? encoding.with_words<std::int64_t>()
                            : encoding.with_words<__int128_t>();
}

Array decode(const RingTensor& x, int scale, DType dtype, const std::string& what) {
  ensure(!x.is_blank() && (scale == 0 || is_floating(dtype)), "a tensor cannot be decoded");
  return x.ring().width() <= 64 ? decode_words<std::int64_t>(x, scale, dtype, what)
                                : decode_words<__int128_t>(x, scale, dtype, what);
}

}  // namespace tercet::ring
