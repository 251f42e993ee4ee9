#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tercet/array.h"
#include "tercet/export.h"

// Paillier's encryption, for one aggregator that adds what it cannot read. Whoever holds the
// private key can read every ciphertext, and so must never be the aggregator, nor get anything from
// it but the result. docs/federated.md says when to prefer workers.
//
// All of these are immutable, and cheap to copy. A big number is a text of hexadecimal digits.

namespace tercet::paillier {

constexpr int default_key_bits = 3072;

/// Which elements may share a ciphertext.
enum class Layout {
  flat,     ///< Any. It is the densest, and allows sums of tensors and products with numbers.
  rows,     ///< Those with one first index. It also allows `matmul(matrix, tensor)`.
  columns,  ///< Those with one last index. It also allows `matmul(tensor, matrix)`.
};

/// It is public, and must not depend on the values.
struct Packing {
  /// A larger value is refused.
  double max_abs = 1024;
  /// Integers have none.
  int frac_bits = 24;
  /// For each value. What it leaves free is the room for sums and products.
  int slot_bits = 80;
  Layout layout = Layout::flat;
};

class EncryptedArray;

class TERCET_API PublicKey {
 public:
  /// The generator is `modulus` + 1. It must have from 2,048 to 16,384 bits.
  explicit PublicKey(std::string_view modulus);
  static PublicKey load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  std::string modulus() const;
  int bits() const;

  EncryptedArray encrypt(const Array& values, const Packing& packing = {}) const;
  /// One number below the modulus, with no encoding.
  std::string raw_encrypt(std::string_view plaintext) const;

 private:
  friend struct Access;
  struct Numbers;
  explicit PublicKey(std::shared_ptr<const Numbers> numbers) : numbers_(std::move(numbers)) {}

  std::shared_ptr<const Numbers> numbers_;
};

class TERCET_API PrivateKey {
 public:
  static PrivateKey generate(int bits = default_key_bits);
  PrivateKey(std::string_view first_prime, std::string_view second_prime);
  static PrivateKey load(const std::filesystem::path& path);
  /// Only its owner can read the file. Refused if there is one already.
  void save(const std::filesystem::path& path) const;

  const PublicKey& public_key() const;

  /// In int64 if only integers went into it, and else in float64.
  Array decrypt(const EncryptedArray& encrypted) const;
  std::string raw_decrypt(std::string_view ciphertext) const;

 private:
  friend struct Access;
  struct Numbers;
  explicit PrivateKey(std::shared_ptr<const Numbers> numbers) : numbers_(std::move(numbers)) {}

  std::shared_ptr<const Numbers> numbers_;
};

/// It carries a public bound on its values. An operation whose bound would not fit the slots is
/// refused, so that no value can spill into its neighbour.
///
/// A result does not show what made it. Its bytes and raw ciphertexts have new randomness, and a
/// packing that follows from the factors' types and shapes alone: it allows for integers up to
/// 2^16, or for floating factors up to 64 with 32 fractional bits, as far as the slots do. A result
/// that needs more is refused there, until `with_bound` gives it a packing.
class TERCET_API EncryptedArray {
 public:
  /// Refuses one that was made for another key.
  static EncryptedArray from_bytes(std::string_view bytes, const PublicKey& key);
  std::string to_bytes() const;

  const PublicKey& public_key() const;
  const Shape& shape() const;
  /// As others get it: `max_abs` is the bound, and floating factors add fractional bits.
  Packing packing() const;
  std::vector<std::string> raw_ciphertexts() const;

  /// The same values, which others get with this bound and precision. Choose numbers that hold for
  /// all factors that you might have used. Refused if they do not hold for these.
  EncryptedArray with_bound(double max_abs, int frac_bits) const;

 private:
  friend struct Access;
  struct Contents;
  explicit EncryptedArray(std::shared_ptr<const Contents> contents)
      : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

/// Both have one key, shape, layout and size of slots.
TERCET_API EncryptedArray operator+(const EncryptedArray& x, const EncryptedArray& y);
TERCET_API EncryptedArray operator-(const EncryptedArray& x, const EncryptedArray& y);

// Clear factors are exact if they are all whole, and else keep 24 bits of the largest.

/// `factor` is one number.
TERCET_API EncryptedArray multiply(const EncryptedArray& x, const Array& factor);
TERCET_API EncryptedArray operator*(const EncryptedArray& x, double factor);
template <std::integral Whole>
EncryptedArray operator*(const EncryptedArray& x, Whole factor) {
  return multiply(x, Array::scalar(factor));
}
/// `matrix` is [m, n] or [n], and n is the first size of `x`.
TERCET_API EncryptedArray matmul(const Array& matrix, const EncryptedArray& x);
/// `matrix` is [n, m] or [n], and n is the last size of `x`.
TERCET_API EncryptedArray matmul(const EncryptedArray& x, const Array& matrix);

}  // namespace tercet::paillier
