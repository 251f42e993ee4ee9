#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tercet::ring {

/// Which ring a tensor's elements are in. It is a run-time value: kernels dispatch once a tensor.
class Ring {
 public:
  enum class Kind { power_of_two, packed_bits, small_modulus, any_modulus };

  /// The widest ring that users may choose. Rings of twice that exist inside.
  static constexpr int widest = 1024;

  /// The integers modulo 2^`width`, in a word of 32, 64 or 128 bits, or else in 64-bit limbs.
  static Ring bits(int width);
  /// Words of 64 independent bits, which add by XOR and multiply by AND.
  static Ring packed_bits() { return {Kind::packed_bits, 64}; }
  /// The integers modulo 2 to 127, one to a byte. They have sums and products only.
  static Ring small(int modulus);
  /// The integers modulo a number that a user wrote: "97", "0x61" or "2^127-1". A power of two
  /// from 2^8 up gives `bits`.
  static Ring modulo(std::string_view text);

  Kind kind() const { return kind_; }
  /// The bits of one element on the wire.
  int width() const { return width_; }
  /// The bytes of one element in memory. Bits above `width` are always zero.
  std::size_t word_size() const;
  /// Least significant limb first. Only for the two kinds that have a modulus.
  const std::vector<std::uint64_t>& modulus() const { return *modulus_; }
  /// The number of elements, in decimal.
  std::string size_in_decimal() const;

  /// "the 64-bit ring", "the ring modulo 97".
  std::string name() const;

  friend bool operator==(const Ring& x, const Ring& y);

 private:
  Ring(Kind kind, int width) : kind_(kind), width_(width) {}

  Kind kind_;
  int width_;
  std::shared_ptr<const std::vector<std::uint64_t>> modulus_;
};

}  // namespace tercet::ring
