#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "paillier/integer.h"
#include "tercet/paillier.h"

// What stands behind the public classes.

namespace tercet::paillier {

struct PublicKey::Numbers {
  Integer n;
  Modulus square;

  /// (1 + m·n) · r^n, for a fresh r. `m` may have either sign.
  Integer encrypt(const Integer& m) const;
  /// Refuses a number that is out of a ciphertext's range.
  void require_ciphertext(const Integer& c) const;
};

struct PrivateKey::Numbers {
  /// Decrypts modulo one of the two primes.
  struct Half {
    Half(const Integer& own, const Integer& other);
    Integer decrypt(const Integer& c) const;

    Integer prime;
    Modulus square;
    /// The inverse of minus the other prime.
    Integer factor;
  };

  PublicKey key;
  Half p, q;

  /// From 0 to n - 1.
  Integer decrypt(const Integer& c) const;
};

/// The widest type among the clear factors that went into a result.
enum class FactorType { none, integer, floating };

/// What may be known of a result: its packing if each factor had been 1, and their type.
struct Outline {
  int frac_bits;
  bool is_whole;
  Integer bound;
  FactorType factors = FactorType::none;
};

/// What a result has beyond an array that was just encrypted or received.
struct Derivation {
  explicit Derivation(Outline known) : outline(std::move(known)) {}

  Outline outline;
  /// `Contents::for_others` makes it once, so that bytes and raw ciphertexts agree.
  std::mutex making;
  std::optional<EncryptedArray> for_others;
};

/// A plaintext is the sum of v[i] · 2^(i · slot_bits) for signed values v, so that sums and factors
/// of either sign act on each. The elements form groups, and no ciphertext spans two of them.
struct EncryptedArray::Contents {
  PublicKey key;
  Shape shape;
  Layout layout;
  int slot_bits;
  int frac_bits;
  bool is_whole;
  /// No encoded value is larger in size.
  Integer bound;
  /// Group after group.
  std::vector<Integer> ciphertexts = {};
  /// Only a result has one. Its other members depend on its factors, and must stay in this process.
  std::shared_ptr<Derivation> derivation = {};

  Outline outline() const;
  /// The packing of `for_others`, with no ciphertexts.
  Contents shown() const;
  /// The one way out for ciphertexts. A result gets the `shown` packing, and new randomness.
  const Contents& for_others() const;

  /// Refuses a packing that cannot be, and a bound that does not fit a slot.
  void require_room(const char* operation) const;

  std::int64_t groups() const;
  std::int64_t ciphertexts_of_a_group() const;
  /// The row-major offsets of the elements in that ciphertext, from its lowest slot up.
  std::vector<std::int64_t> offsets_in(std::int64_t ciphertext) const;

  /// Makes each of the ciphertexts, on all cores.
  EncryptedArray fill(const std::function<Integer(std::int64_t)>& make) &&;
};

struct Access {
  using Public = PublicKey::Numbers;
  using Private = PrivateKey::Numbers;
  using Contents = EncryptedArray::Contents;

  static const Public& of(const PublicKey& key) { return *key.numbers_; }
  static const Private& of(const PrivateKey& key) { return *key.numbers_; }
  static const Contents& of(const EncryptedArray& x) { return *x.contents_; }
  static EncryptedArray wrap(Contents contents) {
    return EncryptedArray(std::make_shared<const Contents>(std::move(contents)));
  }
};

}  // namespace tercet::paillier
