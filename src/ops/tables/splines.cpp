#include "ops/tables/splines.h"

#include <tuple>

#include "base/require.h"
#include "ops/tables/exact_functions.h"

namespace tercet::ops {
namespace {

using namespace tables;

/// Pieces start and end at multiples of one over this.
constexpr int grid = 8;

struct Piece {
  Real start, end;
  /// Of the powers of x less the middle of the piece.
  Reals coefficients;

  Real middle() const { return (start + end) / 2; }
};

class Fitter {
 public:
  Fitter(Function function, int degree) : function_(std::move(function)), degree_(degree) {}

  /// The longest piece from `start`, of at most `longest` steps of the grid, within `tolerance`.
  Piece longest_from(const Real& start, int longest, const Real& tolerance) const {
    Piece best;
    for (int fits = 0, fails = longest + 1; fails - fits > 1;) {
      const int steps = (fits + fails) / 2;
      const Real radius = Real(steps) / (2 * grid);
      const Reals series = chebyshev(
          [&](const Real& t) { return function_(start + radius * (1 + t)); }, degree_ + 5);
      const bool is_close = tail_of(series, degree_) <= tolerance;
      (is_close ? fits : fails) = steps;
      if (!is_close) continue;
      best = {start, start + 2 * radius, to_powers(series, degree_)};
      for (int j = 1; j <= degree_; ++j) best.coefficients[j] /= pow(radius, j);
    }
    ensure(!best.coefficients.empty(), "a curve cannot be fitted");
    return best;
  }

 private:
  Function function_;
  int degree_;
};

/// Thresholds and rows as `Spline::table` has them, before they are put into a ring.
class Layout {
 public:
  Layout(const SplineFormat& format, int degree) : format_(format), degree_(degree) {}

  /// Pieces come from left to right. The first one's start does not count.
  void add(const Real& start, const Real& centre, Reals coefficients, const Reals& more = {}) {
    if (!pieces_.empty()) thresholds_.push_back(floor(ldexp(start, format_.scale)));
    coefficients.resize(degree_ + 1);
    Reals& rows = pieces_.emplace_back(Reals{ldexp(centre, format_.scale)});
    for (const Real& c : coefficients) rows.push_back(ldexp(c, format_.coefficient_scale()));
    rows.insert(rows.end(), more.begin(), more.end());
  }

  Spline in(const ring::Ring& ring) const {
    return {to_table(thresholds_, pieces_, ring), degree_};
  }

 private:
  SplineFormat format_;
  int degree_;
  Reals thresholds_;
  std::vector<Reals> pieces_;
};

int degree_for(const SplineFormat& format) { return std::max(format.frac_bits / 4 + 1, 3); }

/// The pieces of a curve for x >= 0, up to where it has reached its limit.
std::vector<Piece> pieces_of(Curve curve, const Half& half, const SplineFormat& format) {
  const bool is_summed = curve == Curve::exp_of_negative;
  const int bits = format.frac_bits + (is_summed ? 3 : 2);
  const int tail_bits = std::max(bits, std::min(bits + format.growth, format.coefficient_scale()));
  // A power of x - centre magnifies the rounding of its coefficient.
  const int spare = (format.coefficient_scale() - tail_bits - 3) / degree_for(format);
  const int longest = 2 * grid << std::clamp(spare, 0, 2);
  const auto is_end = [&](const Real& x) {
    if (curve == Curve::sin || curve == Curve::cos) return x > 8;
    return x >= 1 && abs(half.function(x) - half.limit) <= two_to(-tail_bits);
  };

  const Fitter fitter(half.function, degree_for(format));
  std::vector<Piece> pieces;
  for (Real x = 0; !is_end(x); x = pieces.back().end) {
    const Real share = is_summed ? ldexp(exp(-x - 1), -bits) : Real(0);
    pieces.push_back(fitter.longest_from(x, longest, std::max(share, two_to(-tail_bits))));
  }
  return pieces;
}

Layout mirrored(Curve curve, const SplineFormat& format) {
  const Half half = half_of(curve);
  const std::vector<Piece> pieces = pieces_of(curve, half, format);
  const Reals left(has_ramp(curve) ? 1 : 0, 0), right(left.size(), 1);

  Layout layout(format, degree_for(format));
  layout.add(0, 0, {half.mirror * half.limit + half.lift}, left);
  for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
    Reals coefficients = piece->coefficients;
    for (std::size_t j = 0; j < coefficients.size(); ++j)
      coefficients[j] *= j % 2 == 0 ? half.mirror : -half.mirror;
    coefficients[0] += half.lift;
    layout.add(-piece->end, -piece->middle(), coefficients, left);
  }
  if (curve == Curve::exp_of_negative) return layout;
  for (const Piece& piece : pieces)
    layout.add(piece.start, piece.middle(), piece.coefficients, right);
  layout.add(pieces.back().end, 0, {half.limit}, right);
  return layout;
}

/// exp(x) = exp(x - centre)·exp(centre), so one polynomial serves every piece.
Layout exponential(const SplineFormat& format) {
  const int f = format.frac_bits, degree = degree_for(format) + 2;
  Piece piece = Fitter([](const Real& x) { return exp(x); }, degree)
                    .longest_from(0, 2 * grid, two_to(-f - 3));
  for (Real& coefficient : piece.coefficients) coefficient /= exp(piece.middle());
  const auto factor = [&](const Real& size) {
    const auto parts = split_factor(size, format.fine);
    return Reals(parts.begin(), parts.end());
  };

  const Real top = (format.size_bits - f) * ln2() - two_to(-f);
  Layout layout(format, degree);
  layout.add(0, 0, {}, factor(0));
  for (Real x = floor(-(f + 2) * ln2()); x < top; x += piece.end) {
    const Real centre = x + piece.middle();
    layout.add(x, centre, piece.coefficients, factor(ldexp(exp(centre), f)));
  }
  layout.add(top, 0, {1}, factor(two_to(format.size_bits - 1)));
  return layout;
}

}  // namespace

Spline spline_of(Curve curve, const SplineFormat& format, const ring::Ring& ring) {
  const auto lock = lock_reals();
  const std::tuple key{curve,       format.size_bits, format.scale, format.frac_bits,
                       format.fine, format.growth};
  const auto fit = [&] {
    return curve == Curve::exp ? exponential(format) : mirrored(curve, format);
  };
  return remembered(key, fit).in(ring);
}

std::array<ring::RingTensor, 2> turns_in(int exponent, int bits, const ring::Ring& ring) {
  const auto lock = lock_reals();
  const Real turns = two_to(exponent) / (2 * pi());
  const Real high = ldexp(turns - round(turns), bits);
  return {to_ring({high}, ring), to_ring({ldexp(high - round(high), bits)}, ring)};
}

}  // namespace tercet::ops
