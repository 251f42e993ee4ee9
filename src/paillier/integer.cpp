#include "paillier/integer.h"

#include <openssl/err.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/require.h"

namespace tercet::paillier {
namespace {

static_assert(sizeof(BN_ULONG) == sizeof(std::int64_t));

/// Of the square of the largest modulus.
constexpr std::size_t most_digits = 8192;
constexpr int mantissa_bits = 53;

void check(bool has_worked) {
  if (has_worked) return;
  ERR_clear_error();
  fail(Failure::other, "OpenSSL's arithmetic failed; it may have run out of memory");
}

BN_CTX* scratch() {
  thread_local const std::unique_ptr<BN_CTX, decltype(&BN_CTX_free)> context(BN_CTX_new(),
                                                                             BN_CTX_free);
  check(context != nullptr);
  return context.get();
}

/// What `function` writes to its first argument.
template <class... Parameters, class... Arguments>
Integer result_of(int (*function)(BIGNUM*, Parameters...), Arguments... arguments) {
  Integer result;
  check(function(result.get(), arguments...) == 1);
  return result;
}

}  // namespace

Integer::Integer(std::int64_t value) : number_(BN_new(), BN_clear_free) {
  const auto word = static_cast<BN_ULONG>(value);
  check(number_ != nullptr && BN_set_word(get(), value < 0 ? -word : word) == 1);
  BN_set_negative(get(), value < 0 ? 1 : 0);
}

Integer::Integer(const Integer& other) : number_(BN_dup(other.get()), BN_clear_free) {
  check(number_ != nullptr);
}

Integer Integer::from_hex(std::string_view text, const char* what) {
  require(!text.empty() && text.size() <= most_digits &&
              text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos,
          "{} must be from 1 to {} hexadecimal digits, with no sign", what, most_digits);
  Integer result;
  BIGNUM* target = result.get();
  check(BN_hex2bn(&target, std::string(text).c_str()) != 0);
  return result;
}

Integer Integer::from_bytes(std::string_view bytes) {
  Integer result;
  check(BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()), result.get()) != nullptr);
  return result;
}

Integer Integer::nearest(double value, int scale) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  const int kept = std::min(exponent + scale, mantissa_bits);
  return Integer(std::llrint(std::ldexp(fraction, kept))) << (exponent + scale - kept);
}

Integer Integer::random_below(const Integer& bound) {
  return result_of(BN_priv_rand_range, bound.get());
}

Integer Integer::random_prime(int bits) {
  return result_of(BN_generate_prime_ex2, bits, 0, nullptr, nullptr, nullptr, scratch());
}

std::string Integer::to_hex() const {
  const std::unique_ptr<char, void (*)(char*)> text(BN_bn2hex(get()),
                                                    [](char* made) { OPENSSL_free(made); });
  check(text != nullptr);
  return text.get();
}

std::string Integer::to_bytes(std::size_t size) const {
  std::string bytes(size, '\0');
  check(BN_bn2binpad(get(), reinterpret_cast<unsigned char*>(bytes.data()),
                     static_cast<int>(size)) >= 0);
  return bytes;
}

double Integer::to_double(int scale) const {
  const int dropped = std::max(bits() - 63, 0);
  return std::ldexp(static_cast<double>((*this >> dropped).to_int64()), dropped - scale);
}

std::int64_t Integer::to_int64() const {
  const auto size = static_cast<std::int64_t>(BN_get_word(get()));
  return BN_is_negative(get()) != 0 ? -size : size;
}

bool Integer::is_prime() const { return BN_check_prime(get(), scratch(), nullptr) == 1; }

Integer operator+(const Integer& x, const Integer& y) {
  return result_of(BN_add, x.get(), y.get());
}

Integer operator-(const Integer& x, const Integer& y) {
  return result_of(BN_sub, x.get(), y.get());
}

Integer operator*(const Integer& x, const Integer& y) {
  return result_of(BN_mul, x.get(), y.get(), scratch());
}

Integer operator/(const Integer& x, const Integer& y) {
  return result_of(BN_div, nullptr, x.get(), y.get(), scratch());
}

Integer operator%(const Integer& x, const Integer& y) {
  return result_of(BN_nnmod, x.get(), y.get(), scratch());
}

Integer operator<<(const Integer& x, int bits) { return result_of(BN_lshift, x.get(), bits); }

Integer operator>>(const Integer& x, int bits) { return result_of(BN_rshift, x.get(), bits); }

Integer abs(const Integer& x) { return x < 0 ? 0 - x : x; }

Integer gcd(const Integer& x, const Integer& y) {
  return result_of(BN_gcd, x.get(), y.get(), scratch());
}

Integer inverse(const Integer& x, const Integer& modulus) {
  Integer result;
  const bool exists = BN_mod_inverse(result.get(), x.get(), modulus.get(), scratch()) != nullptr;
  ERR_clear_error();
  require(exists, "a number is no ciphertext of this key; it may be damaged");
  return result;
}

Modulus::Modulus(Integer value)
    : value_(std::move(value)), montgomery_(BN_MONT_CTX_new(), BN_MONT_CTX_free) {
  check(montgomery_ != nullptr && BN_MONT_CTX_set(montgomery_.get(), value_.get(), scratch()) == 1);
}

Integer Modulus::power(const Integer& base, const Integer& exponent) const {
  if (exponent < 0) return inverse(power(base, abs(exponent)), value_);
  return result_of(BN_mod_exp_mont, base.get(), exponent.get(), value_.get(), scratch(),
                   montgomery_.get());
}

Integer Modulus::secret_power(const Integer& base, const Integer& exponent) const {
  return result_of(BN_mod_exp_mont_consttime, base.get(), exponent.get(), value_.get(), scratch(),
                   montgomery_.get());
}

}  // namespace tercet::paillier
