#include "ring/wide.h"

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <cstring>

#include "base/require.h"

namespace tercet::ring {
namespace {

namespace mp = boost::multiprecision;

/// The widest elements and their reciprocals fit without allocating.
using Big = mp::number<mp::cpp_int_backend<4 * Ring::widest + 128>, mp::et_off>;
static_assert(sizeof(mp::limb_type) == 8, "elements are copied limb by limb");

Big load(const void* word, std::size_t size) {
  Big value;
  value.backend().resize(size / 8, size / 8);
  std::memcpy(value.backend().limbs(), word, size);
  value.backend().normalize();
  return value;
}

Big size_of(const Ring& ring) {
  if (ring.kind() == Ring::Kind::power_of_two) return Big(1) << ring.width();
  return load(ring.modulus().data(), 8 * ring.modulus().size());
}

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

std::string Ring::size_in_decimal() const { return size_of(*this).str(); }

std::vector<std::uint64_t> reciprocal_of(const Ring& ring) {
  const Big reciprocal = (Big(1) << 16 * ring.word_size()) / size_of(ring);
  const mp::limb_type* limbs = reciprocal.backend().limbs();
  return {limbs, limbs + reciprocal.backend().size()};
}

bool store_signed(const Ring& ring, std::byte* word, long double value) {
  const Big modulus = size_of(ring);
  int exponent = 0;
  const long double fraction = std::frexp(std::fabs(value), &exponent);
  Big size = static_cast<std::uint64_t>(std::ldexp(fraction, 64));
  exponent >= 64 ? size <<= exponent - 64 : size >>= 64 - exponent;
  if (value < 0 ? 2 * size > modulus : 2 * size >= modulus) return false;
  const Big element = value < 0 && size != 0 ? modulus - size : size;
  std::fill_n(word, ring.word_size(), std::byte{0});
  std::memcpy(word, element.backend().limbs(), 8UL * element.backend().size());
  return true;
}

long double load_signed(const Ring& ring, const std::byte* word) {
  const Big modulus = size_of(ring);
  const Big value = load(word, ring.word_size());
  const bool negative = 2 * value >= modulus;
  const Big size = negative ? modulus - value : value;
  const int dropped = size == 0 ? 0 : std::max(static_cast<int>(msb(size)) - 63, 0);
  const auto top = static_cast<long double>((size >> dropped).convert_to<std::uint64_t>());
  return std::ldexp(negative ? -top : top, dropped);
}

}  // namespace tercet::ring
