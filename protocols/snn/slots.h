#pragma once

#include "protocols/share.h"

// The local steps of PrivateCompare. Each tensor has one column for each compared element, in a
// small prime field.

namespace tercet::protocols {

/// Compares `bits` bits as digits of two.
class Slots {
 public:
  explicit Slots(int bits);

  /// One for each digit, and one for the case that all are equal.
  int count() const { return digits_ + 1; }
  /// Larger than `count()`, so that no slot wraps to zero.
  const Ring& field() const { return field_; }

  /// For each digit of r, the rows [v < digit] for v = 0, 1, 2.
  RingTensor tables(const RingTensor& r) const;

  /// Shares of the slots, from shares of the tables. One slot is zero if `flip` ^ [c < r], and none
  /// otherwise.
  RingTensor fill(const RingTensor& c, const RingTensor& tables, const RingTensor& flip,
                  bool is_first) const;

  /// Turns each column by its own number of places.
  RingTensor rotate(const RingTensor& slots, const RingTensor& places) const;

  /// 1 for each column that holds a zero, and 0 for the others.
  RingTensor has_zero(const RingTensor& slots) const;

 private:
  int bits_;
  int digits_;
  Ring field_;
};

}  // namespace tercet::protocols
