#include "ops/tables/grids.h"

#include <bit>
#include <tuple>

#include "base/require.h"
#include "ops/tables/exact_functions.h"

namespace tercet::ops {
namespace {

using namespace tables;

/// The bits of the whole part of a number that is not negative.
int whole_bits_of(const Real& size) { return size < 1 ? 0 : ilogb(size) + 1; }

/// The least whole number whose exponential reaches 2^`bits`.
int logarithm_above(int bits) { return ceil(bits * ln2()).convert_to<int>(); }

/// A column costs a bit of traffic and a degree about a hundred, but columns cost more time.
int index_bits_for(int precision) { return precision <= 22 ? 7 : 8; }

/// Polynomials in t, for |t| <= 1, at the columns from `first` to `last`. They have the least
/// degree that keeps them all within 2^-`precision` of `function` at (column + t)·`step`.
std::map<int, Reals> fit_columns(const Function& function, const Real& step, int first, int last,
                                 int precision, int nodes) {
  std::map<int, Reals> columns;
  int degree = 1;
  for (int i = first; i <= last; ++i) {
    columns[i] = chebyshev([&](const Real& t) { return function((i + t) * step); }, nodes);
    while (tail_of(columns[i], degree) > two_to(-precision)) ++degree;
  }
  ensure(degree + 2 < nodes, "a function cannot be fitted on its grid");
  for (auto& [i, series] : columns) series = to_powers(series, degree);
  return columns;
}

/// [rows, 2^`index_bits`] at `scale`. Negative columns wrap, and missing ones are zero.
ring::RingTensor to_columns(const std::map<int, Reals>& columns, int index_bits, int scale,
                            int whole_bits) {
  const std::int64_t rows = std::ssize(columns.begin()->second), count = 1L << index_bits;
  Reals values(rows * count);
  for (const auto& [i, column] : columns) {
    for (std::int64_t k = 0; k < rows; ++k)
      values[k * count + (i + count) % count] = ldexp(column[k], scale);
  }
  return to_ring(values, ring::Ring::bits(scale + whole_bits + 2)).reshape({rows, count});
}

/// With so many bits that `interpolate` adds less than 2^-`precision` to their error. t has at most
/// `low_bits`.
FittedGrid polynomial_grid(const std::map<int, Reals>& columns, int index_bits, int precision,
                           int low_bits) {
  const std::size_t rows = columns.begin()->second.size();
  const int scale =
      precision + static_cast<int>(std::bit_width(4 * rows + 3 * rows * (rows - 1) / 4));
  Reals largest(rows);
  for (auto [i, sizes] : columns) {
    // The coefficients around t = 1 of the polynomial of their sizes bound those around any t.
    for (Real& size : sizes) size = abs(size);
    for (std::size_t k = 0; k < rows; ++k) {
      for (std::size_t j = rows - 1; j > k; --j) sizes[j - 1] += sizes[j];
      largest[k] = std::max(largest[k], sizes[k]);
    }
  }
  std::vector<int> factor_bits(rows);
  for (int k = static_cast<int>(rows) - 1, bits = 1; k >= 0; --k) {
    const int exact = k * low_bits;
    factor_bits[k] = bits =
        std::max(bits, std::min(exact, whole_bits_of(ldexp(largest[k], scale))));
  }
  factor_bits[0] = factor_bits[1];  // its factor is 1
  const int whole_bits = whole_bits_of(largest[0] + two_to(1 - precision));
  const protocols::Grid grid{low_bits, to_columns(columns, index_bits, scale, whole_bits),
                             factor_bits};
  return {grid, scale + grid.added_scale(), whole_bits};
}

CurveGrid fit_curve(Curve curve, int frac_bits) {
  const Half half = half_of(curve);
  const int precision = frac_bits + 2,
            index_bits = std::min(index_bits_for(precision), frac_bits + 1);
  Real end = 1;
  while (abs(half.function(end) - half.limit) > two_to(-precision)) end += 0.25;

  // The grain is as coarse as the shortest period allows.
  int period_bits = 2, grain = 0;
  const auto reach = [&] { return ceil(ldexp(end, -grain)).convert_to<int>(); };
  const auto fits = [&] { return ldexp(Real(reach() + 1), grain + 1) < two_to(period_bits); };
  for (grain = period_bits - index_bits; !fits(); ++grain) ++period_bits;
  const int step_bits = grain;
  while (++grain, fits()) {
  }
  --grain;

  const Real step = two_to(step_bits), slope = has_ramp(curve) ? 1 : 0;
  const auto whole_curve = [&](const Real& x) {
    return x < 0 ? Real(half.mirror * half.function(-x) + half.lift)
                 : Real(half.function(x) + slope * x);
  };
  const int last = (reach() + 1) << (grain - step_bits);
  std::map<int, Reals> columns =
      fit_columns(whole_curve, step, 0, last, precision, precision / 3 + 3);
  for (int i = 1; i <= last; ++i) {
    Reals& mirrored = columns[-i] = columns[i];
    mirrored[0] -= slope * i * step;
    mirrored[1] -= slope * step;
    for (std::size_t k = 0; k < mirrored.size(); ++k)
      mirrored[k] *= k % 2 == 0 ? half.mirror : -half.mirror;
    mirrored[0] += half.lift;
  }
  return {polynomial_grid(columns, index_bits, precision, frac_bits + step_bits), frac_bits + grain,
          reach(), half.mirror * half.limit + half.lift, half.limit};
}

/// For x at `low_bits`. The columns go up to `last`, and have the `scale`.
ExponentialGrid fit_exponential(int low_bits, int frac_bits, int reach, int last, int scale,
                                int whole_bits) {
  std::map<int, Reals> columns;
  for (int i = -reach - 1; i <= last; ++i) columns[i] = {exp(Real(i - 1))};
  const int index_bits = static_cast<int>(std::bit_width(columns.size() - 1));
  protocols::Grid grid{
      low_bits, to_columns(columns, index_bits, scale, whole_bits), {frac_bits + 5}};
  Reals series{two_to(grid.series_bits())};
  while (series.back() > 8) series.push_back(series.back() / series.size());
  grid.series = to_ring(series, ring::Ring::bits(grid.series_bits() + 1));
  return {{grid, scale + grid.added_scale(), whole_bits}, reach};
}

}  // namespace

CurveGrid grid_of(Curve curve, int frac_bits) {
  const auto lock = lock_reals();
  return remembered(std::pair{curve, frac_bits}, [&] { return fit_curve(curve, frac_bits); });
}

ExponentialGrid exponential_grid(int frac_bits, int growth) {
  const auto lock = lock_reals();
  return remembered(std::pair{frac_bits, growth}, [&] {
    const int reach = logarithm_above(frac_bits + growth + 3) + 1;
    return fit_exponential(frac_bits, frac_bits, reach, 1, frac_bits + growth + 7, 2);
  });
}

ExponentialGrid unbounded_exponential_grid(int scale, int frac_bits, int whole_bits) {
  const auto lock = lock_reals();
  return remembered(std::tuple{scale, frac_bits, whole_bits}, [&] {
    return fit_exponential(scale, frac_bits, logarithm_above(frac_bits + 3),
                           logarithm_above(whole_bits), frac_bits + 6, whole_bits);
  });
}

FittedGrid mantissa_grid(Mantissa function, int fine, int scale) {
  const auto lock = lock_reals();
  const int index_bits = std::min(index_bits_for(fine), fine + 1);  // over a period of 4
  FittedGrid fit = remembered(std::pair{function, fine}, [&] {
    const int last = 1 << (index_bits - 2);
    const auto of_place = [&](const Real& t) { return of_mantissa(function, (t + 3) / 4); };
    return polynomial_grid(
        fit_columns(of_place, two_to(2 - index_bits), -last - 1, last, fine, fine / 7 + 4),
        index_bits, fine, ring::Ring::widest);
  });
  fit.grid.low_bits = scale + 2 - index_bits;
  return fit;
}

FittedGrid inverse_root_grid(int scale) {
  constexpr int index_bits = 6, precision = 15, count = 1 << index_bits;
  const auto lock = lock_reals();
  return remembered(scale, [&] {
    const auto root = [](const Real& x) { return of_mantissa(Mantissa::rsqrt, x); };
    return polynomial_grid(fit_columns(root, two_to(-index_bits), count / 4, count, precision, 8),
                           index_bits, precision, scale - index_bits);
  });
}

}  // namespace tercet::ops
