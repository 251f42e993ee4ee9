#include "ring/wide.h"

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <cstring>

#include "base/require.h"

namespace tercet::ring {
namespace {

namespace mp = boost::multiprecision;

/// The product of two of the widest elements fits without allocating.
using Big = mp::number<mp::cpp_int_backend<4 * Ring::widest + 128>, mp::et_off>;
static_assert(sizeof(mp::limb_type) == 8, "elements are copied limb by limb");

Big load(const void* word, std::size_t size) {
  Big value;
  value.backend().resize(size / 8, size / 8);
  std::memcpy(value.backend().limbs(), word, size);
  value.backend().normalize();
  return value;
}

/// Reads and writes the elements of one ring.
class Elements {
 public:
  explicit Elements(const Ring& ring)
      : word_(static_cast<std::int64_t>(ring.word_size())),
        is_power_(ring.kind() == Ring::Kind::power_of_two),
        size_(is_power_ ? Big(1) << ring.width()
                        : load(ring.modulus().data(), 8 * ring.modulus().size())),
        largest_(size_ - 1) {}

  const Big& size() const { return size_; }
  Big get(const std::byte* words, std::int64_t i) const { return load(words + i * word_, word_); }
  Big get(Operand x, std::int64_t i) const { return get(x.data, x.repeated ? 0 : i); }

  /// `value` is not negative.
  void set(std::byte* words, std::int64_t i, Big value) const {
    if (value >= size_) is_power_ ? value &= largest_ : value %= size_;
    std::fill_n(words + i * word_, word_, std::byte{0});
    std::memcpy(words + i * word_, value.backend().limbs(), 8UL * value.backend().size());
  }

 private:
  std::int64_t word_;
  bool is_power_;
  Big size_;
  Big largest_;
};

class WideKernels final : public Kernels {
 public:
  void binary(const Ring& ring, Binary operation, std::byte* result, Operand x, Operand y,
              std::int64_t count) const override {
    const Elements elements(ring);
    for (std::int64_t i = 0; i < count; ++i) {
      Big value = elements.get(x, i);
      const Big other = elements.get(y, i);
      if (operation == Binary::add) value += other;
      if (operation == Binary::multiply || operation == Binary::multiply_add) value *= other;
      if (operation == Binary::multiply_add) value += elements.get(result, i);
      if (operation == Binary::subtract) value -= other;
      if (value < 0) value += elements.size();
      elements.set(result, i, value);
    }
  }

  void shift(const Ring& ring, std::byte* result, const std::byte* x, int bits,
             std::int64_t count) const override {
    const Elements elements(ring);
    for (std::int64_t i = 0; i < count; ++i) {
      elements.set(result, i, bits >= 0 ? elements.get(x, i) << bits : elements.get(x, i) >> -bits);
    }
  }

  void reduce(const Ring& ring, std::byte* words, std::int64_t count) const override {
    shift(ring, words, words, 0, count);
  }

  /// 128 spare bits leave no bias that anyone could find.
  void draw(const Ring& ring, std::byte* result, std::int64_t count,
            const RandomBytes& random) const override {
    const Elements elements(ring);
    constexpr std::int64_t batch = 256;
    const std::size_t size = ring.word_size() + 16;
    std::vector<std::byte> bytes;
    for (std::int64_t i = 0; i < count; ++i) {
      if (i % batch == 0) {
        bytes.resize(std::min(batch, count - i) * size);
        random(bytes);
      }
      elements.set(result, i, load(&bytes[i % batch * size], size));
    }
  }

  void sum(const Ring& ring, std::byte* result, const std::byte* x,
           std::int64_t count) const override {
    const Elements elements(ring);
    Big total = 0;
    for (std::int64_t i = 0; i < count; ++i) total += elements.get(x, i);
    elements.set(result, 0, total);
  }

  void multiply_block(const Ring& ring, const Matrix& result, const Matrix& x,
                      const Matrix& y) const override {
    const Elements elements(ring);
    Big product;
    for (std::size_t i = 0; i < x.rows.size(); ++i) {
      for (std::size_t j = 0; j < y.columns.size(); ++j) {
        Big total = elements.get(result.data, result.rows[i] + result.columns[j]);
        for (std::size_t k = 0; k < x.columns.size(); ++k) {
          total += multiply(product, elements.get(x.data, x.rows[i] + x.columns[k]),
                            elements.get(y.data, y.rows[k] + y.columns[j]));
        }
        elements.set(result.data, result.rows[i] + result.columns[j], total);
      }
    }
  }
};

/// Decimal, or hexadecimal after "0x". Zero if `text` is neither.
Big parse_number(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x");
  if (hexadecimal) text.remove_prefix(2);
  const std::string_view digits = hexadecimal ? "0123456789abcdef" : "0123456789";
  Big value = 0;
  for (const char character : text) {
    const std::size_t digit =
        digits.find(static_cast<char>(std::tolower(static_cast<unsigned char>(character))));
    if (digit == std::string_view::npos) return 0;
    value = value * digits.size() + digit;
  }
  return value;
}

/// A number, or 2^N, 2^N+M or 2^N-M. Zero if `text` is none of them.
Big parse_modulus(std::string_view text) {
  if (text.size() > 400) return 0;
  if (!text.starts_with("2^")) return parse_number(text);
  const std::size_t sign = text.find_first_of("+-");
  const Big exponent = parse_number(text.substr(0, sign).substr(2));
  if (exponent == 0 || exponent > Ring::widest) return 0;
  Big power = Big(1) << exponent.convert_to<int>();
  if (sign == std::string_view::npos) return power;
  const Big offset = parse_number(text.substr(sign + 1));
  if (offset == 0) return 0;
  return text[sign] == '+' ? power + offset : power - offset;
}

}  // namespace

Ring Ring::modulo(std::string_view text) {
  const Big modulus = parse_modulus(text);
  require(modulus >= 2 && modulus <= Big(1) << widest,
          "the modulus must be a whole number from 2 to 2^{}, written as 97, 0x61 or 2^127-1",
          widest);
  const int width = static_cast<int>(msb(Big(modulus))) + 1;
  if (width > 8 && lsb(modulus) == msb(modulus)) return bits(width - 1);
  Ring ring(Kind::any_modulus, width);
  const mp::limb_type* limbs = modulus.backend().limbs();
  ring.modulus_ =
      std::make_shared<const std::vector<std::uint64_t>>(limbs, limbs + modulus.backend().size());
  return ring;
}

std::string Ring::size_in_decimal() const { return Elements(*this).size().str(); }

const Kernels& wide_kernels() {
  static constexpr WideKernels kernels;
  return kernels;
}

bool store_signed(const Ring& ring, std::byte* word, long double value) {
  const Elements elements(ring);
  int exponent = 0;
  const long double fraction = std::frexp(std::fabs(value), &exponent);
  Big size = static_cast<std::uint64_t>(std::ldexp(fraction, 64));
  exponent >= 64 ? size <<= exponent - 64 : size >>= 64 - exponent;
  if (value < 0 ? 2 * size > elements.size() : 2 * size >= elements.size()) return false;
  elements.set(word, 0, value < 0 ? elements.size() - size : size);
  return true;
}

long double load_signed(const Ring& ring, const std::byte* word) {
  const Elements elements(ring);
  const Big value = elements.get(word, 0);
  const bool negative = 2 * value >= elements.size();
  const Big size = negative ? elements.size() - value : value;
  const int dropped = size == 0 ? 0 : std::max(static_cast<int>(msb(size)) - 63, 0);
  const auto top = static_cast<long double>((size >> dropped).convert_to<std::uint64_t>());
  return std::ldexp(negative ? -top : top, dropped);
}

}  // namespace tercet::ring
