#pragma once

#include <openssl/bn.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tercet::paillier {

/// One of OpenSSL's signed big numbers, as a value. It is wiped when it goes.
class Integer {
 public:
  Integer(std::int64_t value = 0);
  Integer(const Integer& other);
  Integer(Integer&& other) noexcept = default;
  Integer& operator=(const Integer& other) { return *this = Integer(other); }
  Integer& operator=(Integer&& other) noexcept = default;
  ~Integer() = default;

  /// `what` names it in a refusal.
  static Integer from_hex(std::string_view text, const char* what);
  /// Big-endian, without a sign.
  static Integer from_bytes(std::string_view bytes);
  /// The nearest to `value` · 2^`scale`, which is finite.
  static Integer nearest(double value, int scale);
  /// These two draw from OpenSSL's generator for private values.
  static Integer random_below(const Integer& bound);
  static Integer random_prime(int bits);

  std::string to_hex() const;
  std::string to_bytes(std::size_t size) const;
  /// Times 2^-`scale`.
  double to_double(int scale) const;
  /// Needs fewer than 64 `bits`.
  std::int64_t to_int64() const;

  /// Of its size.
  int bits() const { return BN_num_bits(get()); }
  bool is_odd() const { return BN_is_odd(get()) != 0; }
  bool is_prime() const;

  BIGNUM* get() const { return number_.get(); }

  friend std::strong_ordering operator<=>(const Integer& x, const Integer& y) {
    return BN_cmp(x.get(), y.get()) <=> 0;
  }
  friend bool operator==(const Integer& x, const Integer& y) { return std::is_eq(x <=> y); }

 private:
  std::unique_ptr<BIGNUM, decltype(&BN_clear_free)> number_;
};

Integer operator+(const Integer& x, const Integer& y);
Integer operator-(const Integer& x, const Integer& y);
Integer operator*(const Integer& x, const Integer& y);
/// Toward zero.
Integer operator/(const Integer& x, const Integer& y);
/// Never negative.
Integer operator%(const Integer& x, const Integer& y);
Integer operator<<(const Integer& x, int bits);
/// Toward zero.
Integer operator>>(const Integer& x, int bits);
Integer abs(const Integer& x);
Integer gcd(const Integer& x, const Integer& y);
/// Refuses an `x` that has none.
Integer inverse(const Integer& x, const Integer& modulus);

/// An odd modulus, prepared for powers. Any thread may use it.
class Modulus {
 public:
  explicit Modulus(Integer value);

  const Integer& value() const { return value_; }
  Integer times(const Integer& x, const Integer& y) const { return x * y % value_; }
  /// For a public exponent of either sign.
  Integer power(const Integer& base, const Integer& exponent) const;
  /// In time that depends on neither operand's value.
  Integer secret_power(const Integer& base, const Integer& exponent) const;

 private:
  Integer value_;
  std::shared_ptr<BN_MONT_CTX> montgomery_;
};

}  // namespace tercet::paillier
