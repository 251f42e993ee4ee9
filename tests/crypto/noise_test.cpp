#include "crypto/noise.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

namespace tercet::crypto {
namespace {

constexpr std::int64_t samples = 100'000;

/// Pearson's test against chances in proportion to `weight`. A right sampler fails it less than
/// once in 10^9 times.
template <class Weight>
void expect_distribution(const std::vector<std::int64_t>& drawn, const Weight& weight) {
  constexpr int reach = 1000;
  std::map<std::int64_t, double> counts;
  for (const std::int64_t x : drawn) ++counts[x];
  double total = 0, statistic = 0, cells = 0;
  for (int x = -reach; x <= reach; ++x) total += weight(x);
  for (int x = -reach; x <= reach; ++x) {
    const double expected = samples * weight(x) / total;
    if (expected < 20) continue;
    statistic += (counts[x] - expected) * (counts[x] - expected) / expected;
    ++cells;
  }
  EXPECT_LT(statistic, cells + 7 * std::sqrt(2 * cells) + 30);
}

TEST(Noise, HasItsDistribution) {
  for (const double scale : {0.4, 1.0, 17.5}) {
    SCOPED_TRACE(scale);
    expect_distribution(discrete_laplace(scale, samples),
                        [&](double x) { return std::exp(-std::fabs(x) / scale); });
    expect_distribution(discrete_gaussian(scale, samples),
                        [&](double x) { return std::exp(-x * x / (2 * scale * scale)); });
  }
}

TEST(Noise, OfTheLargestScaleHasRandomLowBits) {
  for (const auto draw : {discrete_laplace, discrete_gaussian}) {
    std::vector<std::int64_t> drawn = draw(largest_noise_scale, samples / 10);
    double squares = 0, odd = 0;
    for (const std::int64_t x : drawn) {
      squares += std::pow(static_cast<double>(x) / largest_noise_scale, 2);
      odd += static_cast<double>(x & 1);
    }
    const auto count = static_cast<double>(drawn.size());
    EXPECT_NEAR(squares / count / (draw == discrete_laplace ? 2 : 1), 1, 0.15);
    EXPECT_NEAR(odd / count, 0.5, 0.04);
  }
}

}  // namespace
}  // namespace tercet::crypto
