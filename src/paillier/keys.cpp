// The scheme itself, on single numbers (Paillier, Eurocrypt 1999, with the generator n + 1).

#include "base/require.h"
#include "paillier/contents.h"

namespace tercet::paillier {
namespace {

constexpr int fewest_key_bits = 2048, most_key_bits = 16384;

void require_size(int bits) {
  require(bits >= fewest_key_bits && bits <= most_key_bits,
          "a Paillier key must have from {} to {} bits, not {}", fewest_key_bits, most_key_bits,
          bits);
}

}  // namespace

Integer PublicKey::Numbers::encrypt(const Integer& m) const {
  // An r that shares a factor with n is as likely as guessing that factor.
  const Integer r = Integer::random_below(n - 1) + 1;
  return square.times(1 + m % n * n, square.secret_power(r, n));
}

void PublicKey::Numbers::require_ciphertext(const Integer& c) const {
  require(c > 0 && c < square.value(), "a number is no ciphertext of this key; it may be damaged");
}

PublicKey::PublicKey(std::string_view modulus) {
  const Integer n = Integer::from_hex(modulus, "a modulus");
  require_size(n.bits());
  require(n.is_odd(), "a Paillier modulus is odd, and this one is not");
  numbers_ = std::make_shared<const Numbers>(Numbers{n, Modulus(n * n)});
}

std::string PublicKey::modulus() const { return numbers_->n.to_hex(); }

int PublicKey::bits() const { return numbers_->n.bits(); }

std::string PublicKey::raw_encrypt(std::string_view plaintext) const {
  const Integer m = Integer::from_hex(plaintext, "a plaintext");
  require(m < numbers_->n, "a plaintext must be below the modulus");
  return numbers_->encrypt(m).to_hex();
}

PrivateKey::Numbers::Half::Half(const Integer& own, const Integer& other)
    : prime(own), square(own * own), factor(inverse((0 - other) % own, own)) {}

// Modulo p², c^(p-1) is 1 + m·(p-1)·n, which is 1 - m·q·p.
Integer PrivateKey::Numbers::Half::decrypt(const Integer& c) const {
  return (square.secret_power(c % square.value(), prime - 1) - 1) / prime * factor % prime;
}

Integer PrivateKey::Numbers::decrypt(const Integer& c) const {
  const Integer low = q.decrypt(c);
  return low + (low - p.decrypt(c)) * p.factor % p.prime * q.prime;
}

// OpenSSL sets the two top bits of each prime, so their product has all the bits.
PrivateKey PrivateKey::generate(int bits) {
  require_size(bits);
  require(bits % 2 == 0, "a Paillier key has an even number of bits, not {}", bits);
  return {Integer::random_prime(bits / 2).to_hex(), Integer::random_prime(bits / 2).to_hex()};
}

PrivateKey::PrivateKey(std::string_view first_prime, std::string_view second_prime) {
  const Integer p = Integer::from_hex(first_prime, "a prime");
  const Integer q = Integer::from_hex(second_prime, "a prime");
  const PublicKey key((p * q).to_hex());
  require(p != q && std::abs(p.bits() - q.bits()) <= 1 && p.is_prime() && q.is_prime() &&
              gcd(p * q, (p - 1) * (q - 1)) == 1,
          "a private key is two different primes of one size, and these are not");
  numbers_ = std::make_shared<const Numbers>(Numbers{key, {p, q}, {q, p}});
}

const PublicKey& PrivateKey::public_key() const { return numbers_->key; }

std::string PrivateKey::raw_decrypt(std::string_view ciphertext) const {
  const Integer c = Integer::from_hex(ciphertext, "a ciphertext");
  Access::of(public_key()).require_ciphertext(c);
  return numbers_->decrypt(c).to_hex();
}

}  // namespace tercet::paillier
