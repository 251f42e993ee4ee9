#pragma once

#include <algorithm>
#include <array>
#include <boost/math/constants/constants.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <boost/multiprecision/cpp_int.hpp>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "base/shapes.h"
#include "ops/tables/table.h"
#include "ring/arithmetic.h"

namespace tercet::ops::tables {

using Real = boost::multiprecision::cpp_bin_float_50;
using Reals = std::vector<Real>;
using Function = std::function<Real(const Real&)>;

/// Held while `Real`s are in use. Boost computes its constants on first use, without a lock,
/// and roles that are threads of one process ask for the same table at the same time.
[[nodiscard]] inline std::unique_lock<std::mutex> lock_reals() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

inline Real two_to(int exponent) { return ldexp(Real(1), exponent); }
inline Real pi() { return boost::math::constants::pi<Real>(); }
inline Real ln2() { return boost::math::constants::ln_two<Real>(); }

/// Each number, rounded to a whole one.
inline ring::RingTensor to_ring(const Reals& numbers, const ring::Ring& ring) {
  const std::int64_t limbs = divide_up(ring.width(), 64);
  const ring::Ring words = ring::Ring::bits(static_cast<int>(64 * limbs));
  const auto positive = ring::RingTensor::zeros(words, {std::ssize(numbers)});
  const auto negative = ring::RingTensor::zeros(words, {std::ssize(numbers)});
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    const auto size = round(abs(numbers[i])).convert_to<boost::multiprecision::cpp_int>();
    std::copy_n(size.backend().limbs(), std::min<std::int64_t>(size.backend().size(), limbs),
                &(numbers[i] < 0 ? negative : positive).words<std::uint64_t>()[i * limbs]);
  }
  return convert(positive, ring) - convert(negative, ring);
}

/// `pieces` holds every function's value below the first threshold, then from each threshold on.
inline Table to_table(const Reals& thresholds, const std::vector<Reals>& pieces,
                      const ring::Ring& ring) {
  Reals values;
  for (std::size_t row = 0; row < pieces[0].size(); ++row) {
    for (const Reals& piece : pieces) values.push_back(piece[row]);
  }
  return {to_ring(thresholds, ring),
          to_ring(values, ring).reshape({std::ssize(pieces[0]), std::ssize(pieces)})};
}

/// The two parts in which `times_factor` takes `factor`.
inline std::array<Real, 2> split_factor(const Real& factor, int fine) {
  const Real high = floor(ldexp(factor, -fine));
  return {high, ldexp(factor - ldexp(high, fine), factor_guard_bits)};
}

/// What `make` gives, which is called once for each key in a process. Needs `lock_reals`.
template <class Key, class Make>
const auto& remembered(const Key& key, Make make) {
  static std::map<Key, decltype(make())> results;
  const auto found = results.find(key);
  return found != results.end() ? found->second : results.emplace(key, make()).first->second;
}

/// The Chebyshev series that meets `function` at `count` places of [-1, 1].
inline Reals chebyshev(const Function& function, int count) {
  Reals series(count);
  const Reals& nodes = remembered(count, [&] {
    Reals all(count);
    for (int i = 0; i < count; ++i) all[i] = cos(pi() * (2 * i + 1) / (2 * count));
    return all;
  });
  for (const Real& t : nodes) {
    Real term = function(t) * 2 / count, before = term * t;
    for (Real& coefficient : series) {
      coefficient += term;
      before = std::exchange(term, 2 * t * term - before);
    }
  }
  series[0] /= 2;
  return series;
}

/// A bound on what the terms above `degree` add.
inline Real tail_of(const Reals& series, int degree) {
  Real sum = 0;
  for (std::size_t i = degree + 1; i < series.size(); ++i) sum += abs(series[i]);
  return sum;
}

/// The terms up to `degree`, as coefficients of powers with the constant first.
inline Reals to_powers(const Reals& series, int degree) {
  Reals sum(degree + 1), term(degree + 2), before(degree + 2);
  term[0] = before[1] = 1;
  for (int i = 0; i <= degree; ++i) {
    for (int j = 0; j <= degree; ++j) sum[j] += series[i] * term[j];
    for (int j = 0; j <= degree + 1; ++j) before[j] = (j > 0 ? 2 * term[j - 1] : 0) - before[j];
    std::swap(term, before);
  }
  return sum;
}

}  // namespace tercet::ops::tables
