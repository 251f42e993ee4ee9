#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ring/ring_tensor.h"

// Element-wise arithmetic, with NumPy's broadcasting.

namespace tercet::ring {

RingTensor scalar(const Ring& ring, std::int64_t value);
RingTensor power_of_two(const Ring& ring, int exponent);

RingTensor operator+(const RingTensor& x, const RingTensor& y);
RingTensor operator-(const RingTensor& x, const RingTensor& y);
RingTensor operator*(const RingTensor& x, const RingTensor& y);
RingTensor operator-(const RingTensor& x);
RingTensor operator<<(const RingTensor& x, int bits);
/// Logical: the element is read as unsigned.
RingTensor operator>>(const RingTensor& x, int bits);

/// x + y and x - y in the memory of y, which has the result's shape and must not be read again.
RingTensor plus_over(const RingTensor& x, const RingTensor& y);
RingTensor minus_over(const RingTensor& x, const RingTensor& y);

// These overwrite `target`, which nobody else may be using, and do nothing to a blank one.

void add_to(const RingTensor& target, const RingTensor& x);
void subtract_from(const RingTensor& target, const RingTensor& x);
void add_product_to(const RingTensor& target, const RingTensor& x, const RingTensor& y);

/// The same unsigned numbers, modulo the size of another ring. Unless that is a power of two,
/// they must fit its words.
RingTensor convert(const RingTensor& x, const Ring& ring);
/// The same signed numbers, in a ring that is at least as large.
RingTensor convert_signed(const RingTensor& x, const Ring& ring);

/// `convert((x + before) >> first, ring) + after`, for single numbers `before` and `after`.
struct BitField {
  std::optional<RingTensor> before = {};
  int first = 0;
  std::optional<RingTensor> after = {};
};
/// In one pass.
RingTensor bits_of(const RingTensor& x, const Ring& ring, const BitField& field);
/// The same in the ring of `target`, which it overwrites unless that is blank.
void write_bits(const RingTensor& target, const RingTensor& x, const BitField& field);

/// The size of each element, read as signed, in a ring whose size is a power of two. The time
/// does not depend on them.
RingTensor absolute(const RingTensor& x);

/// Sums the middle axis of [outer, summed, inner].
RingTensor sum_middle(const RingTensor& x);

/// Each element of [outer, summed, inner] plus all before it on the middle axis.
RingTensor running_sums(const RingTensor& x);

/// True if every element, read as signed, is at least -2^(width-1) and below 2^(width-1).
bool fits(const RingTensor& x, int width);

}  // namespace tercet::ring
