#include "tercet/functions.h"

#include <functional>
#include <limits>
#include <numbers>
#include <numeric>

#include "support/errors.h"
#include "support/on_shares.h"

// Sweeps each function over its domain against long double, with the bounds of docs/numerics.md.

namespace tercet::testing {
namespace {

using Real = long double;

class Functions : public OnShares {
 protected:
  struct Bound {
    double units;
    double relative = 0;
    /// Further units for each element.
    Numbers more = {};
  };

  void expect_near(const Tensor& result, const std::vector<Real>& exact, const Bound& bound,
                   const Numbers& x) {
    const Numbers got = reveal(result);
    ASSERT_EQ(got.size(), exact.size());
    for (std::size_t i = 0; i < got.size(); ++i) {
      const Real allowed = (bound.units + (bound.more.empty() ? 0 : bound.more[i])) * unit +
                           (bound.relative + 0x1p-52) * std::fabs(exact[i]);
      ASSERT_LE(std::fabs(got[i] - exact[i]), allowed)
          << "at " << x[i] << ": " << got[i] << " for " << exact[i];
    }
  }

  void sweep(const std::function<Tensor(const Tensor&)>& function,
             const std::function<Real(Real)>& exact, const Numbers& x, const Bound& bound) {
    std::vector<Real> expected(x.size());
    std::ranges::transform(x, expected.begin(), exact);
    expect_near(function(share(x)), expected, bound, x);
  }

  Numbers everywhere() {
    return joined(joined(between(-40, 40, 1000), between(-6, 6, 1500)),
                  joined(both_signs(octaves(unit, largest)), {0}));
  }

  /// Rows of all sizes of spread, around means of all sizes.
  Numbers rows(int length, double widest) {
    Numbers values;
    for (int e = -f; std::ldexp(1, e) < widest; e += effort(16) < 16 ? 17 : 3) {
      const double spread = std::ldexp(1, e), middle = uniform(-widest, widest);
      for (int i = 0; i < length; ++i) values.push_back(middle + uniform(-spread, spread));
    }
    return values;
  }

  template <class Exact>
  void sweep_rows(const std::function<Tensor(const Tensor&)>& function, Exact exact,
                  const Numbers& x, std::int64_t length, const Bound& bound) {
    std::vector<Real> expected(x.begin(), x.end());
    for (auto row = expected.begin(); row != expected.end(); row += length)
      exact(std::span(row, row + length));
    expect_near(function(share({std::ssize(x) / length, length}, x)), expected, bound, x);
  }

  const int fine = std::min((k - 8) / 2, std::max(f, 16) + 12);
  /// Of what is worked out at the fine scale.
  const double inner = std::ldexp(1, 3 - fine);
  /// The smallest number whose reciprocal is taken.
  const double smallest = std::max(unit, std::ldexp(1, f + 3 - k));
};

Real logistic(Real x) { return 1 / (1 + std::exp(-x)); }

TEST_P(Functions, ActivationsAreRightEverywhere) {
  const Numbers x = everywhere();
  const Bound bound{1.5};
  sweep(sigmoid, logistic, x, bound);
  sweep([](const Tensor& z) { return tanh(z); }, [](Real z) { return std::tanh(z); }, x, bound);
  sweep([](const Tensor& z) { return erf(z); }, [](Real z) { return std::erf(z); }, x, bound);
  sweep([](const Tensor& z) { return gelu(z); },
        [](Real z) { return z * std::erfc(-z / std::sqrt(2.0L)) / 2; }, x, bound);
  sweep([](const Tensor& z) { return gelu(z, Gelu::tanh); },
        [](Real z) {
          const Real slope = std::sqrt(2 / std::numbers::pi_v<Real>);
          return z * (1 + std::tanh(slope * (z + 0.044715L * z * z * z))) / 2;
        },
        x, bound);
  sweep(
      silu, [](Real z) { return z * logistic(z); }, x, bound);
  sweep(
      softplus, [](Real z) { return std::max(z, 0.0L) + std::log1p(std::exp(-std::fabs(z))); }, x,
      bound);
}

TEST_P(Functions, SineAndCosineAreRightEverywhere) {
  Numbers x = everywhere();
  std::erase_if(x, [&](double z) { return std::fabs(z) >= std::ldexp(1, 156 - f); });
  const Bound bound{1.5 + inner / unit};
  sweep([](const Tensor& z) { return sin(z); }, [](Real z) { return std::sin(z); }, x, bound);
  sweep([](const Tensor& z) { return cos(z); }, [](Real z) { return std::cos(z); }, x, bound);
}

TEST_P(Functions, ExpIsRightUpToTheLargestNumber) {
  const double top = on_grid(std::log(largest) - std::max(2 * unit, 1e-12));
  Numbers x = joined(everywhere(), between(-top, top, 1000));
  std::erase_if(x, [&](double z) { return z > top; });
  // A piece's polynomial can be as small as 1/e, which magnifies its rounding at the fine scale.
  sweep([](const Tensor& z) { return exp(z); }, [](Real z) { return std::exp(z); }, x,
        {1.5, unit / 4 + inner / 2});
}

TEST_P(Functions, RootsLogarithmsAndReciprocalsAreRightInEveryOctave) {
  const Numbers x = joined(octaves(smallest, largest), between(0.25, 4, 300));
  const Bound bound{1.5, inner};
  sweep([](const Tensor& z) { return sqrt(z); }, [](Real z) { return std::sqrt(z); },
        joined(x, {0, unit}), bound);
  sweep(
      rsqrt, [](Real z) { return 1 / std::sqrt(z); }, joined(x, {unit}), bound);
  sweep(
      reciprocal, [](Real z) { return 1 / z; }, both_signs(x), bound);
  sweep([](const Tensor& z) { return log(z); }, [](Real z) { return std::log(z); },
        joined(x, {unit}), {1 + inner / unit});
}

TEST_P(Functions, ManyNumbersNearPowersOfTwoFindTheirOctaves) {
  if (GetParam().protocol != "beaver" || GetParam().holders > 2 || !GetParam().modulus.empty())
    return;
  Numbers x;
  while (x.size() < 2100) {  // enough for the search in two steps
    for (int e = std::ilogb(smallest); e < std::ilogb(largest) - 1; ++e) {
      const double near = std::ldexp(x.size() % 3 == 0 ? 1 : uniform(0.99, 1.01), e);
      x.push_back(std::max(on_grid(near), smallest));
    }
  }
  sweep([](const Tensor& z) { return sqrt(z); }, [](Real z) { return std::sqrt(z); },
        joined(x, {0, largest}), {1.5, inner});
  sweep([](const Tensor& z) { return log(z); }, [](Real z) { return std::log(z); }, x,
        {1 + inner / unit});
  sweep([](const Tensor& z) { return 0.5 / z; }, [](Real z) { return 0.5 / z; }, x, {3, inner});
}

TEST_P(Functions, ARootOfAProductKeepsItsSmallestBits) {
  const Numbers x = octaves(unit, std::sqrt(largest * unit) / 2);
  sweep([](const Tensor& z) { return sqrt(z * z); }, [](Real z) { return z; }, x, {1.5, inner});
}

TEST_P(Functions, AnyQuotientThatFitsIsRight) {
  const Numbers sizes = both_signs(octaves(unit, largest));
  Numbers x, y;
  std::vector<Real> exact;
  while (std::ssize(x) < effort(1500)) {
    const double a = sizes[random() % sizes.size()], b = sizes[random() % sizes.size()];
    if (std::fabs(a / b) >= largest / 4) continue;
    x.push_back(x.empty() ? 0 : a);
    y.push_back(b);
    exact.push_back(Real{x.back()} / b);
  }
  expect_near(share(x) / share(y), exact, {3, inner}, y);
}

TEST_P(Functions, ADivisorBroadcasts) {
  const Tensor x = share({2, 1}, Numbers{6, -3});
  expect_near(x / share({2, -4, 0.5}), {3, -1.5, 12, -1.5, 0.75, -6}, {3, inner}, Numbers(6));
  expect_near(3 / x, {0.5, -1}, {3, inner}, Numbers(2));
  expect_near(x / constant(Array({2}, Numbers{2, 8})), {3, 0.75, -1.5, -0.375}, {3, inner},
              Numbers(4));
  expect_near(x / constant(Array::scalar(4)), {1.5, -0.75}, {2}, Numbers(2));
}

TEST_P(Functions, IntegersDivideExactly) {
  const int bits = std::min(k - 2, 63);
  const auto any = [&](int most) {
    const auto size = static_cast<std::int64_t>(random() >> (64 - 1 - random() % most));
    return random() % 2 == 0 ? size : -size;
  };
  const std::int64_t top = INT64_MAX >> (63 - bits);
  Wholes x{7, -7, 6, 0, top, -top, top, top}, y{2, 2, -3, 5, 1, -1, 3, top >> 3};
  for (int i = 0; i < effort(600); ++i) {
    const std::int64_t divisor = any(bits - 3), dividend = any(bits);
    y.push_back(divisor == 0 ? 1 : divisor);
    x.push_back(i % 2 == 0 ? dividend : dividend / y.back() * y.back());
  }
  Wholes expected(x.size());
  std::ranges::transform(x, y, expected.begin(), std::divides());
  EXPECT_EQ(wholes(trunc_divide(share_wholes(x), share_wholes(y))), expected);
}

TEST_P(Functions, PowersFollowC) {
  Numbers x{0, 0, -2, -2, -2, -0.5, 1}, y{0, 2, 3, 2, -1, 0, 4};
  const Numbers bases = octaves(unit, largest);
  while (std::ssize(x) < 7 + effort(400)) {
    const double base = bases[random() % bases.size()], exponent = uniform(-4, 4);
    if (std::pow(base, exponent) > largest / 2) continue;
    x.push_back(base);
    y.push_back(exponent);
  }
  std::vector<Real> exact(x.size());
  std::ranges::transform(x, y, exact.begin(), [](Real a, Real b) { return std::pow(a, b); });
  expect_near(pow(share(x), share(y)), exact, {1.5, unit / 4 + 5 * inner}, x);
}

TEST_P(Functions, PublicPowersAreRight) {
  const Numbers x{0.5, 1.5, 2, 3};
  for (const double exponent : {0.0, 1.0, 2.0, 3.0, -2.0, 0.5, -0.5, 1.75}) {
    sweep([&](const Tensor& z) { return pow(z, exponent); },
          [&](Real z) { return std::pow(z, exponent); }, x, {8, unit + 5 * inner});
  }
  EXPECT_EQ(wholes(pow(share_wholes({-3, 0, 7}), 9)), (Wholes{-19683, 0, 40353607}));
}

void to_log_softmax(std::span<Real> row) {
  const Real top = *std::max_element(row.begin(), row.end());
  Real sum = 0;
  for (const Real z : row) sum += std::exp(z - top);
  for (Real& z : row) z = z - top - std::log(sum);
}

TEST_P(Functions, SoftmaxIsRightForAnyRow) {
  for (const int length : {1, 3, k < 64 || effort(16) < 16 ? 20 : 500}) {
    const Numbers x = rows(length, largest / 8);
    const Bound bound{2 + inner / unit};
    sweep_rows([](const Tensor& z) { return log_softmax(z); }, to_log_softmax, x, length, bound);
    const auto to_softmax = [](std::span<Real> row) {
      to_log_softmax(row);
      for (Real& z : row) z = std::exp(z);
    };
    sweep_rows([](const Tensor& z) { return softmax(z); }, to_softmax, x, length, bound);
  }
}

TEST_P(Functions, LayerNormIsRightForWideAndNarrowRows) {
  for (const int length : {1, 2, 12, k < 64 || effort(16) < 16 ? k / 4 + 3 : 768}) {
    for (const double epsilon : {1e-5, 1e-12, 1.0}) {
      SCOPED_TRACE(::testing::Message() << length << " with " << epsilon);
      const auto normalize = [&](std::span<Real> row) {
        const Real first = row[0];
        for (Real& z : row) z -= first;
        const Real mean = std::accumulate(row.begin(), row.end(), 0.0L) / length;
        Real squares = 0;
        for (const Real z : row) squares += (z - mean) * (z - mean);
        for (Real& z : row) z = (z - mean) / std::sqrt(squares / length + epsilon);
      };
      const int extra = std::min(fine - f, 8);
      Numbers x = rows(length, std::ldexp(largest, -extra - 3) / length);
      x.insert(x.end(), length, on_grid(largest / 3));
      // A row's mean has `extra` more bits, whose rounding the division magnifies.
      Bound bound{3 + std::ldexp(length, f + 5 - k / 2), 2 * inner};
      for (auto row = x.begin(); row != x.end(); row += length) {
        const auto [low, high] = std::minmax_element(row, row + length);
        const double least = std::sqrt((*high - *low) * (*high - *low) / 2 / length + epsilon);
        bound.more.insert(bound.more.end(), length,
                          *high == *low ? 0 : std::ldexp(2, -extra) / least);
      }
      sweep_rows([&](const Tensor& z) { return layer_norm(z, {-1}, epsilon); }, normalize, x,
                 length, bound);
    }
  }
}

TEST_P(Functions, RmsNormIsRightForWideAndNarrowRows) {
  for (const int length : {3, k / 4 + 3}) {
    const auto normalize = [&](std::span<Real> row) {
      const Real squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0L);
      for (Real& z : row) z /= std::sqrt(squares / length + 1e-5L);
    };
    const double widest = std::ldexp(largest, -std::min(fine - f, 8) - 4) / length;
    Numbers x = joined(rows(length, widest), rows(length, 1));
    sweep_rows([](const Tensor& z) { return rms_norm(z); }, normalize, x, length,
               {3 + std::ldexp(length, f + 5 - k / 2), 2 * inner});
  }
}

TEST_P(Functions, AQuotientByARootIsRightInEveryOctave) {
  if (k < 64 || k < f + 42) return;  // it is refused
  const Numbers y = octaves(unit, largest / 8);
  for (const int exponent : {0, -1, -f}) {
    Numbers x;
    std::vector<Real> exact;
    for (const double square : y) {
      const Real root = std::sqrt(std::ldexp(Real(square), exponent));
      const double most = std::ldexp(std::min(static_cast<double>(root), 64.0), 27 - f);
      x.push_back(uniform(-most, most));
      exact.push_back(x.back() / root);
    }
    expect_near(divide_by_root(share(x), share(y), exponent), exact, {6, 1.2e-4}, y);
  }
}

TEST_P(Functions, RowsMayLieAlongAnyAxes) {
  const Tensor x = share({2, 2, 2}, Numbers{1, 5, 3, 5, 0, -2, 0, 2});
  const Real low = logistic(-2), lower = logistic(-4);
  expect_near(softmax(x, 1), {low, 0.5, 1 - low, 0.5, 0.5, lower, 0.5, 1 - lower}, {3}, Numbers(8));
  expect_near(layer_norm(x, {1}, 0), {-1, 0, 1, 0, 0, -1, 0, 1}, {3, 2 * inner}, Numbers(8));
  const Real a = std::sqrt(11.0L), b = std::sqrt(2.0L);
  expect_near(layer_norm(x, {1, 2}, 0), {-5 / a, 3 / a, -1 / a, 3 / a, 0, -b, 0, b}, {3, 2 * inner},
              Numbers(8));
}

TEST_P(Functions, EmptyTensorsStayEmpty) {
  for (const Shape& shape : {Shape{0, 3}, Shape{3, 0}}) {
    const Tensor x = share(shape, Numbers{});
    const Tensor all = sigmoid(x) + gelu(x) + exp(x) + sin(x) + log(x) + divide(x, x) + pow(x, x) +
                       softmax(x) + log_softmax(x) + layer_norm(x) + reciprocal(x);
    EXPECT_EQ(session.reveal(all).shape(), shape);
  }
}

INSTANTIATE_TEST_SUITE_P(, Functions, ::testing::ValuesIn(various_settings()), name_of_settings);

TEST(Function, ExactRoundingGivesTheSameBitsUnderEveryProtocol) {
  std::vector<Numbers> results;
  for (const char* protocol : {"plain", "beaver", "snn", "fss", "replicated"}) {
    Session session = Session::local({.protocol = protocol, .rounding = Rounding::exact});
    const Tensor x = session.share(Array({2, 3}, Numbers{0.3, 1.7, 22, 0.001, 5, 9}));
    results.push_back(
        session.reveal(softmax(gelu(layer_norm(x)) / sqrt(x) + sin(x))).to_vector<double>());
  }
  EXPECT_THAT(results, ::testing::Each(results[0]));
}

TEST(Function, NoActivationPassesItsLimit) {
  constexpr std::int64_t count = 40000;
  Numbers x(count);
  for (std::int64_t i = 0; i < count; ++i) x[i] = 3 * std::pow(5.5, static_cast<double>(i) / count);
  Session session = Session::local({.range = ValueRange::network});
  const Tensor high = session.share(Array({count}, x)), low = -high;
  for (const Tensor& margin :
       {sigmoid(low), 1 - sigmoid(high), 1 - tanh(high), 1 + erf(low), softplus(low)})
    EXPECT_GE(std::ranges::min(session.reveal(margin).to_vector<double>()), 0);
}

TEST(Function, ARingWithoutRoomIsRefused) {
  Session session =
      Session::local({.ring_bits = 32, .frac_bits = 12, .range = ValueRange::network});
  const Tensor x = session.share(Array::scalar(1.0));
  EXPECT_THAT([&] { session.reveal(sigmoid(x)); }, Fails(Failure::refused, "--frac-bits 8"));
}

TEST(Function, LongRowsAreNormalizedAsWell) {
  constexpr std::int64_t length = 200000;
  Numbers x(length);
  for (std::int64_t i = 0; i < length; ++i) x[i] = static_cast<double>(i % 4);
  Session session = Session::local({.guard = false});
  const Numbers got =
      session.reveal(layer_norm(session.share(Array({length}, x)), {0}, 0)).to_vector<double>();
  for (std::int64_t i = 0; i < length; ++i)
    ASSERT_NEAR(got[i], (x[i] - 1.5) / std::sqrt(1.25), 0x3p-16);
}

TEST(Function, ALayersRowsAreNormalizedUpToTheEdgeOfTheNetworkRange) {
  constexpr int length = 768;
  Session session = Session::local({.range = ValueRange::network});
  for (const double size : {0.0, 0x1p-16, 0.25, 30.0, 250.0}) {
    Numbers x(3L * length, 0);  // one outlier; both extremes; and a ramp far from zero
    x[0] = size;
    for (int i = 0; i < length; ++i) {
      x[length + i] = i % 2 == 0 ? size : -size;
      x[2 * length + i] = size - std::floor(size * (i % 7) * 0x1p10) * 0x1p-16;
    }
    const Tensor rows = session.share(Array({3, length}, x));
    for (const bool centres : {true, false}) {
      const Numbers got =
          session.reveal(centres ? layer_norm(rows) : rms_norm(rows)).to_vector<double>();
      for (auto row = x.begin(); row != x.end(); row += length) {
        const Real mean = centres ? std::accumulate(row, row + length, 0.0L) / length : 0;
        Real squares = 0;
        for (int i = 0; i < length; ++i) squares += (row[i] - mean) * (row[i] - mean);
        for (int i = 0; i < length; ++i) {
          const Real exact = (row[i] - mean) / std::sqrt(squares / length + 1e-5L);
          ASSERT_NEAR(got[row - x.begin() + i], exact, 0x3p-16 + 0x1p-19 * std::fabs(exact))
              << size;
        }
      }
    }
  }
}

}  // namespace
}  // namespace tercet::testing
