#pragma once

#include <boost/multiprecision/cpp_int.hpp>
#include <cstring>
#include <random>
#include <vector>

#include "ring/ring_tensor.h"

// Exact integers, as the reference for everything in a ring.

namespace tercet::testing {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                              boost::multiprecision::et_off>;
using Integers = std::vector<Integer>;

inline Integer two_to(int exponent) { return Integer(1) << exponent; }

inline Integer size_of(const ring::Ring& ring) { return Integer(ring.size_in_decimal()); }

inline Integer modulo(const Integer& x, const Integer& size) {
  const Integer rest = x % size;
  return rest < 0 ? rest + size : rest;
}

inline Integer floor_divide(const Integer& x, const Integer& y) { return (x - modulo(x, y)) / y; }

/// The signed number that stands for `x` in a ring of that size.
inline Integer wrap(const Integer& x, const Integer& size) {
  return modulo(x + size / 2, size) - size / 2;
}

inline ring::RingTensor to_tensor(const Integers& values, const ring::Ring& ring) {
  ring::RingTensor x = ring::RingTensor::zeros(ring, {std::ssize(values)});
  const Integer size = size_of(ring);
  for (std::size_t i = 0; i < values.size(); ++i) {
    auto* word = reinterpret_cast<unsigned char*>(x.data()) + i * ring.word_size();
    export_bits(modulo(values[i], size), word, 8, false);
  }
  return x;
}

/// Signed. A word with bits beyond its ring comes out too large, so that tests notice.
inline Integers to_integers(const ring::RingTensor& x) {
  const Integer size = size_of(x.ring());
  Integers values(x.size());
  const auto* word = reinterpret_cast<const unsigned char*>(x.data());
  for (Integer& value : values) {
    import_bits(value, word, word + x.ring().word_size(), 8, false);
    word += x.ring().word_size();
    if (2 * value >= size && value < size) value -= size;
  }
  return values;
}

/// Numbers of `width` signed bits: the edges of the range first, then some of every size.
inline Integers sample(int width, std::size_t count, unsigned seed = 1) {
  const Integer half = two_to(width - 1);
  Integers values{-half, half - 1, 0, -1};
  if (width > 2) values.insert(values.end(), {1, 1 - half, half - 2});
  std::mt19937_64 random(seed);
  while (values.size() < count) {
    Integer value = 0;
    for (int bits = 0; bits < width; bits += 64) value = (value << 64) + random();
    const int size = random() % 2 == 0 ? width : 1 + static_cast<int>(random() % width);
    values.push_back(value % two_to(size) - two_to(size - 1));
  }
  values.resize(count);
  return values;
}

}  // namespace tercet::testing
