#include "protocols/snn/slots.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "protocols/snn/slots.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ring/small-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercet::protocols::HWY_NAMESPACE {
namespace {

// The compiler vectorises these loops for the instruction set at hand.
using Byte = std::uint8_t;

Byte* row(const RingTensor& x, std::int64_t index) {
  return x.words<Byte>().data() + index * x.shape().back();
}

/// The digits of a tensor's elements, one row at a time.
class Digits {
 public:
  Digits(const RingTensor& x, int bits) : x_(x), bits_(bits), bytes_(x.size()), digits_(x.size()) {}

  const Byte* operator[](int digit) {
    const std::int64_t count = x_.size();
    Byte* HWY_RESTRICT bytes = bytes_.data();
    Byte* HWY_RESTRICT digits = digits_.data();
    if (loaded_ != digit / 4) {
      loaded_ = digit / 4;
      const Byte* source = x_.words<Byte>().data() + loaded_;
      const std::size_t word = x_.ring().word_size();
      for (std::int64_t i = 0; i < count; ++i) bytes[i] = source[i * word];
    }
    const int shift = digit % 4 * 2;
    const Byte mask = 2 * digit + 1 == bits_ ? 1 : 3;
    for (std::int64_t i = 0; i < count; ++i) digits[i] = (bytes[i] >> shift) & mask;
    return digits;
  }

 private:
  const RingTensor& x_;
  int bits_;
  int loaded_ = -1;
  std::vector<Byte> bytes_, digits_;
};

}  // namespace

void make_tables(const RingTensor& tables, const RingTensor& r, int bits) {
  Digits digits(r, bits);
  const std::int64_t count = r.size();
  const Byte* digit = nullptr;
  for (int entry = 0; entry < tables.shape()[0]; ++entry) {
    const auto v = static_cast<Byte>(entry % 3);
    if (v == 0) digit = digits[entry / 3];
    Byte* HWY_RESTRICT table = row(tables, entry);
    for (std::int64_t i = 0; i < count; ++i) table[i] = v < digit[i] ? 1 : 0;
  }
}

void fill_slots(const RingTensor& slots, const RingTensor& c, const RingTensor& tables,
                const Byte* HWY_RESTRICT flip, int bits, Byte one) {
  const ring::HWY_NAMESPACE::SmallModulus p(slots.ring());
  const std::int64_t count = c.size();
  const int last = static_cast<int>(slots.shape()[0]) - 1;
  Digits digits(c, bits);
  const std::vector<Byte> zeros(count);
  Byte* HWY_RESTRICT unequal = row(slots, last);  // how many higher digits differ
  std::fill_n(unequal, count, 0);
  for (int d = last - 1; d >= 0; --d) {
    const auto entry = [&](int v) {
      return 3 * d + v < tables.shape()[0] ? row(tables, 3 * d + v) : zeros.data();
    };
    const Byte* HWY_RESTRICT table0 = entry(0);
    const Byte* HWY_RESTRICT table1 = entry(1);
    const Byte* HWY_RESTRICT table2 = entry(2);
    const Byte* HWY_RESTRICT digit = digits[d];
    Byte* HWY_RESTRICT slot = row(slots, d);
    for (std::int64_t i = 0; i < count; ++i) {
      const Byte t0 = table0[i], t1 = table1[i], t2 = table2[i];
      const auto when = [&](Byte value) { return static_cast<Byte>(digit[i] == value ? 0xff : 0); };
      const Byte below = (when(0) & t0) | (when(1) & t1) | (when(2) & t2);  // c < r
      const Byte at_most =
          (when(0) & one) | (when(1) & t0) | (when(2) & t1) | (when(3) & t2);  // c <= r
      const Byte at_least = p.subtract(one, below);
      slot[i] = p.add(unequal[i], flip[i] != 0 ? at_most : at_least);
      unequal[i] = p.add(unequal[i], p.subtract(p.add(one, below), at_most));
    }
  }
  for (std::int64_t i = 0; i < count; ++i) unequal[i] = p.add(unequal[i], flip[i] != 0 ? 0 : one);
}

/// One stage of a barrel shifter: columns whose `places` have the bit `step` turn by that much.
void turn(const RingTensor& turned, const RingTensor& slots, const Byte* HWY_RESTRICT places,
          Byte step) {
  const std::int64_t rows = slots.shape()[0], count = slots.shape()[1];
  for (std::int64_t j = 0; j < rows; ++j) {
    const Byte* HWY_RESTRICT same = row(slots, j);
    const Byte* HWY_RESTRICT moved = row(slots, (j + step) % rows);
    Byte* HWY_RESTRICT result = row(turned, j);
    for (std::int64_t i = 0; i < count; ++i) {
      const Byte a = same[i], b = moved[i];
      result[i] = (places[i] & step) != 0 ? b : a;
    }
  }
}

void find_zeros(Byte* HWY_RESTRICT found, const RingTensor& slots) {
  const std::int64_t count = slots.shape()[1];
  std::fill_n(found, count, 0);
  for (std::int64_t j = 0; j < slots.shape()[0]; ++j) {
    const Byte* HWY_RESTRICT slot = row(slots, j);
    for (std::int64_t i = 0; i < count; ++i) found[i] |= slot[i] == 0 ? 1 : 0;
  }
}

}  // namespace tercet::protocols::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercet::protocols {
namespace {

HWY_EXPORT(make_tables);
HWY_EXPORT(fill_slots);
HWY_EXPORT(turn);
HWY_EXPORT(find_zeros);

int prime_above(int number) {
  for (int candidate = number + 1;; ++candidate) {
    int divisor = 2;
    while (candidate % divisor != 0) ++divisor;
    if (divisor == candidate) return candidate;
  }
}

std::uint8_t* bytes_of(const RingTensor& x) { return x.words<std::uint8_t>().data(); }

}  // namespace

Slots::Slots(int bits)
    : bits_(bits), digits_((bits + 1) / 2), field_(Ring::small(prime_above(digits_ + 1))) {}

RingTensor Slots::tables(const RingTensor& r) const {
  RingTensor result =
      RingTensor::blank_unless(!r.is_blank(), field_, {bits_ / 2 * 3 + bits_ % 2, r.size()});
  if (!r.is_blank()) HWY_DYNAMIC_DISPATCH(make_tables)(result, r, bits_);
  return result;
}

RingTensor Slots::fill(const RingTensor& c, const RingTensor& tables, const RingTensor& flip,
                       bool is_first) const {
  RingTensor slots = RingTensor::blank_unless(!c.is_blank(), field_, {count(), c.size()});
  if (!c.is_blank())
    HWY_DYNAMIC_DISPATCH(fill_slots)(slots, c, tables, bytes_of(flip), bits_, is_first ? 1 : 0);
  return slots;
}

RingTensor Slots::rotate(const RingTensor& slots, const RingTensor& places) const {
  RingTensor result = slots;
  for (int step = 1; step < count() && !slots.is_blank(); step *= 2) {
    const RingTensor turned(field_, slots.shape());
    HWY_DYNAMIC_DISPATCH(turn)(turned, result, bytes_of(places), static_cast<std::uint8_t>(step));
    result = turned;
  }
  return result;
}

RingTensor Slots::has_zero(const RingTensor& slots) const {
  RingTensor found = RingTensor::blank_unless(!slots.is_blank(), field_, {slots.shape()[1]});
  if (!slots.is_blank()) HWY_DYNAMIC_DISPATCH(find_zeros)(bytes_of(found), slots);
  return found;
}

}  // namespace tercet::protocols
#endif
