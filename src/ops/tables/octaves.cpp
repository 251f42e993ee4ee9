#include "ops/tables/octaves.h"

#include <utility>

#include "ops/tables/exact_functions.h"

namespace tercet::ops {
namespace {

using namespace tables;

/// These functions are smooth up to t = -3, so each degree gains more than two bits.
Reals mantissa_series(Mantissa function, int fine) {
  const Reals series =
      chebyshev([&](const Real& t) { return of_mantissa(function, (t + 3) / 4); }, fine / 2 + 6);
  int degree = 2;
  while (tail_of(series, degree) > two_to(-fine)) ++degree;
  Reals coefficients = to_powers(series, degree);
  for (Real& coefficient : coefficients) coefficient = ldexp(coefficient, fine);
  return coefficients;
}

/// `below` and `rows(e)` are what follows the shifter and the offset.
Table octave_table(const Octaves& octaves, const Reals& below,
                   const std::function<Reals(int)>& rows, const ring::Ring& ring) {
  Reals thresholds;
  std::vector<Reals> pieces;
  const auto add = [&](Reals first, const Reals& more) {
    first.insert(first.end(), more.begin(), more.end());
    pieces.push_back(std::move(first));
  };
  add({0, 0}, below);
  for (int e = octaves.low; e < octaves.top; ++e) {
    thresholds.push_back(two_to(e));
    add({two_to(octaves.length - 1 - e), 3 * two_to(octaves.length - 2)}, rows(e));
  }
  return to_table(thresholds, pieces, ring);
}

}  // namespace

ring::RingTensor mantissa_polynomial(Mantissa function, int fine, const ring::Ring& ring) {
  const auto lock = lock_reals();
  return to_ring(
      remembered(std::pair{function, fine}, [&] { return mantissa_series(function, fine); }), ring);
}

Table power_table(const Octaves& octaves, const Power& power, int fine, const ring::Ring& ring) {
  const auto lock = lock_reals();
  const std::array roots{sqrt(Real(power.multiple)), sqrt(2 * Real(power.multiple))};
  const auto rows = [&](int e) {
    const int halves = (e + 1 - power.scale) * power.halves;
    const auto parts =
        split_factor(ldexp(roots.at(halves & 1), power.result_scale + (halves >> 1)), fine);
    return Reals(parts.begin(), parts.end());
  };
  return octave_table(octaves, {0, 0}, rows, ring);
}

Table log_table(const Octaves& octaves, int scale, int fine, const ring::Ring& ring) {
  const auto lock = lock_reals();
  const auto rows = [&](int e) { return Reals{ldexp(ln2() * (e + 1 - scale), fine)}; };
  return octave_table(octaves, {ldexp(log(Real(4) / 3), fine)}, rows, ring);
}

Table shift_table(const Octaves& octaves, int exponent, int digit, int size_bits,
                  const ring::Ring& ring) {
  const auto lock = lock_reals();
  const auto rows = [&](int e) {
    const int shift = exponent - e;
    const int row = shift >= 0 ? 0 : shift >= -digit ? 1 : 2;
    Reals values{0, 0, 0, two_to(std::min(size_bits - 1 - shift, size_bits))};
    values[row] = floor(two_to(shift + row * digit));
    return values;
  };
  return octave_table(octaves, {0, 0, 0, -1}, rows, ring);
}

Table square_table(const Octaves& octaves, double number, int exponent, const ring::Ring& ring) {
  const auto lock = lock_reals();
  const auto rows = [&](int e) { return Reals{ldexp(Real(number), 2 * (exponent - e - 1))}; };
  return octave_table(octaves, {0}, rows, ring);
}

}  // namespace tercet::ops
