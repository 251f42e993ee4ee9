#include <gmock/gmock.h>

#include <array>

#include "harness.h"
#include "ring/arithmetic.h"

// Tests of ranges, and moves between rings, against exact integers.

namespace tercet::testing {
namespace {

using protocols::Tag;

class Ranges : public ::testing::TestWithParam<Configuration> {
 protected:
  /// Whether each of `x` passes a test of its own.
  Integers verdicts_of(const Integers& x, int width) {
    return harness
        .run_on({x},
                [&](Protocol& protocol, const Shares& shares) {
                  std::vector<Tag> tags(shares[0].size());
                  for (std::int64_t i = 0; i < shares[0].size(); ++i)
                    tags[i] = protocol.test_width(shares[0].rows(i, 1), width);
                  return protocol.verdicts(tags);
                })
        .integers();
  }

  const int k = GetParam().bits;
  const bool has_modulus = !GetParam().modulus.empty();
  Harness harness{GetParam()};
};

TEST_P(Ranges, ATestPassesWhatIsNarrowAndFailsWhatIsNot) {
  for (const int width : {4, k / 2 + 1, k - 1}) {
    const Integer sure = two_to(width - 1 - (has_modulus ? 0 : 2));
    const Integer most = has_modulus ? sure : 3 * sure;
    Integers x = sample(has_modulus ? k - 1 : k, 60, width);
    for (const Integer& edge : {sure, most, two_to(width - 1)}) {
      for (const int step : {-1, 0, 1}) x.insert(x.end(), {edge + step, step - edge});
    }
    if (has_modulus) std::erase_if(x, [&](const Integer& y) { return abs(y) >= two_to(k - 2); });
    const Integers passed = verdicts_of(x, width);
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (x[i] >= -sure && x[i] < sure) {
        EXPECT_EQ(passed[i], 1) << x[i] << " in " << width << " bits";
      } else if (x[i] < -most || x[i] >= most) {
        EXPECT_EQ(passed[i], 0) << x[i] << " in " << width << " bits";
      }
    }
  }
}

TEST_P(Ranges, OneElementAmongManyFailsATest) {
  if (k < 32) return;  // a modulus of 8 bits could not count them
  const int width = k / 2;
  Integers x = sample(width - 2, ring::tile_size + 77);
  EXPECT_EQ(harness.run_on({x}, width_verdict(width)).integers(), Integers{1});
  for (const std::size_t place : {std::size_t{5}, x.size() - 1}) {
    Integers bad = x;
    bad[place] += two_to(k - 3);  // its low bits are as before
    EXPECT_EQ(harness.run_on({bad}, width_verdict(width)).integers(), Integers{0});
  }
}

TEST_P(Ranges, AFailureNeverCancelsItselfOrAnother) {
  const Outcome outcome =
      harness.run_on({{1, 1, 1}, {1, 0, 0}}, [](Protocol& protocol, const Shares& bits) {
        const Tag good = protocol.test_bits(bits[0]), bad = protocol.test_bits(bits[1]);
        const Tag again = protocol.test_bits(bits[1]);
        return protocol.verdicts(std::array{Tag(), protocol.merge(good, good), bad,
                                            protocol.merge(bad, bad), protocol.merge(bad, again),
                                            protocol.merge(protocol.merge(good, bad), bad)});
      });
  EXPECT_EQ(outcome.integers(), (Integers{1, 1, 0, 0, 0, 0}));
}

TEST_P(Ranges, AValueMovesToAWiderOrANarrowerRingAndBack) {
  if (has_modulus) return;
  for (const auto& [other, width] : {std::pair{2 * k, k - 1}, {k + 3, k - 1}, {k - 1, k - 2}}) {
    const Integers x = sample(width, 3000);
    const Integers halves = harness.run_on({x}, halving_in(other)).integers();
    for (std::size_t i = 0; i < x.size(); ++i)
      ASSERT_EQ(halves[i], floor_divide(x[i], 2)) << x[i] << " in " << other << " bits";
  }
}

TEST_P(Ranges, HoldersWhoShiftAloneRoundWithoutBias) {
  if (!harness.roles().protocol({0}).shifts_alone()) return;
  const Integers x(4000, -11);  // -2.75 times 4
  const Integers y = harness
                         .run_on({x},
                                 [&](Protocol& protocol, const Shares& shares) {
                                   Protocol& narrow = protocol.in(ring::Ring::bits(k - 2));
                                   const Share low_bits = protocol.resize(shares[0], narrow, 2);
                                   return narrow.resize(low_bits, protocol, 0);
                                 })
                         .integers();
  const auto up = std::ranges::count(y, -2);
  EXPECT_EQ(std::ranges::count(y, -3) + up, 4000);
  EXPECT_NEAR(static_cast<double>(up), 1000, 200);
}

TEST_P(Ranges, TwoHoldersInterpolateAPolynomialOfAnyLowBits) {
  if (!harness.roles().protocol({0}).shifts_alone() || k < 64) return;
  // Each column holds the same cubic around its own place, so either neighbour gives y^3 - 5y.
  constexpr int low_bits = 9, scale = 20, factor_bits = 28;
  Integers table(64);
  for (int i = -8; i < 8; ++i) {
    const std::array column{i * i * i - 5 * i, 3 * i * i - 5, 3 * i, 1};
    for (int row = 0; row < 4; ++row)
      table[row * 16 + (i + 16) % 16] = column.at(row) * two_to(scale);
  }
  const protocols::Grid grid{low_bits, to_tensor(table, ring::Ring::bits(32)).reshape({4, 16}),
                             std::vector(4, factor_bits)};
  Integers x;
  for (int i = -7 * 512; i <= 7 * 512; ++i) x.push_back(i + i % 5 * two_to(low_bits + 4));
  const Integers y = harness.run_on({x}, interpolation(grid, 60)).integers();
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Integer t = static_cast<int>(i) - 7 * 512;
    const Integer exact =
        (t * t * t - 5 * t * two_to(2 * low_bits)) * two_to(scale + factor_bits - 3 * low_bits);
    ASSERT_LT(abs(y[i] - exact), 25 * two_to(factor_bits)) << t;
  }
}

std::vector<Configuration> with_a_wide_ring_too() {
  std::vector<Configuration> all = with_each_ring({8, 64, 128, 256});
  all.insert(all.end(), {{"beaver", 13, 3}, {"beaver", 64, 4}, {"beaver", 85, 2, "2^127-1"}});
  return all;
}

INSTANTIATE_TEST_SUITE_P(, Ranges, ::testing::ValuesIn(with_a_wide_ring_too()), name_of);

}  // namespace
}  // namespace tercet::testing
