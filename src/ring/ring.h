#pragma once

#include <cstddef>
#include <string>

namespace tercet::ring {

/// Which ring a tensor's elements are in. It is a run-time value: kernels dispatch once a tensor.
class Ring {
 public:
  /// The integers modulo 2^`width`, in the smallest word of 32, 64 or 128 bits that holds them.
  static Ring bits(int width);
  /// Words of 64 independent bits, which add by XOR and multiply by AND.
  static Ring packed_bits() { return {Kind::packed_bits, 64}; }

  bool is_packed_bits() const { return kind_ == Kind::packed_bits; }
  /// The bits of one element on the wire.
  int width() const { return width_; }
  /// The bytes of one element in memory. Bits above `width` are always zero.
  std::size_t word_size() const { return width_ <= 32 ? 4 : width_ <= 64 ? 8 : 16; }

  /// "the 64-bit ring".
  std::string name() const;

  friend bool operator==(const Ring&, const Ring&) = default;

 private:
  enum class Kind { power_of_two, packed_bits };
  Ring(Kind kind, int width) : kind_(kind), width_(width) {}

  Kind kind_;
  int width_;
};

}  // namespace tercet::ring
