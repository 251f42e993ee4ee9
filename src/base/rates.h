#pragma once

#include <cmath>

namespace tercet {

/// With 22 significant bits, two fewer than float32. A gradient's product with such a rate below
/// 1/4 takes one truncation less, at the precision for training.
inline double short_rate(double rate) {
  int exponent = 0;
  const double fraction = std::frexp(rate, &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, 22)), exponent - 22);
}

}  // namespace tercet
