#include <gmock/gmock.h>

#include "harness.h"
#include "ring/arithmetic.h"
#include "support/errors.h"

// Every primitive of every protocol, against exact integers.

namespace tercet::testing {
namespace {

using ring::Bilinear;
using ring::RingTensor;

class Conformance : public ::testing::TestWithParam<Configuration> {
 protected:
  /// On the 8-bit ring every value, often enough to meet nearly every mask. Otherwise a sample that
  /// ends in a part of a tile.
  Integers values(int width, unsigned seed = 1) const {
    if (k > 8) return sample(width, k > 64 ? 700 : ring::tile_size + 77, seed);
    Integers all;
    for (int copy = 0; copy < 256; ++copy) {
      for (int value = 0; value < 1 << width; ++value) all.emplace_back(value - (1 << (width - 1)));
    }
    return all;
  }

  /// On the 8-bit ring, every pair.
  std::vector<Integers> pairs() const {
    std::vector<Integers> both{values(k), values(k, 2)};
    if (k == 8) std::ranges::sort(both[1]);
    return both;
  }

  /// On the 8-bit ring, every choice from `low` to `high`.
  std::vector<int> choices(int low, int high) const {
    if (k > 8) return {low, k / 4, k / 2 + 1, high};
    std::vector<int> all;
    for (int choice = low; choice <= high; ++choice) all.push_back(choice);
    return all;
  }

  template <class Right>
  static void expect_each(const Outcome& outcome, const Integers& x, Right is_right) {
    const Integers got = outcome.integers();
    ASSERT_EQ(got.size(), x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      ASSERT_TRUE(is_right(i, got[i])) << "element " << i << ": " << x[i] << " gave " << got[i];
    }
  }

  template <class Exact>
  static void expect_exactly(const Outcome& outcome, const Integers& x, Exact exact) {
    expect_each(outcome, x, [&](std::size_t i, const Integer& got) { return got == exact(i); });
  }

  bool detects_overflow() const { return GetParam().protocol == "plain"; }

  const int k = GetParam().bits;
  Harness harness{GetParam()};
  const Integer size = size_of(harness.ring());
};

TEST_P(Conformance, SharesConstantsAndLinearOperationsReveal) {
  const Integers x = values(k - 3);
  const Integers y = values(k - 3, 2);
  const RingTensor three = to_tensor({-3}, harness.ring());
  const Outcome outcome = harness.run_on({x, y}, [&](Protocol& protocol, const Shares& shares) {
    return shares[0] * three + (shares[1] << 1) - shares[1] + protocol.constant(three) -
           protocol.constant(three + three);
  });
  expect_exactly(outcome, x, [&](std::size_t i) { return -3 * x[i] + y[i] + 3; });
  EXPECT_EQ(outcome.rounds, 0);
  EXPECT_EQ(outcome.payload_bytes, 0);
}

TEST_P(Conformance, ProductsAreExactInTheRing) {
  std::vector<Integers> x = pairs();
  for (std::size_t i = 0; i < x[0].size() && detects_overflow(); ++i) {
    const Integer exact = x[0][i] * x[1][i];
    if (wrap(exact, size) != exact || abs(x[0][i]) >= two_to(k - 2) ||
        abs(x[1][i]) >= two_to(k - 2)) {
      x[0][i] = x[1][i] = 1;
    }
  }
  for (const Operands known : {Operands::unknown, Operands::first_known, Operands::second_known}) {
    expect_exactly(harness.run_on(x, product(), known), x[0],
                   [&](std::size_t i) { return wrap(x[0][i] * x[1][i], size); });
  }
}

TEST_P(Conformance, MatrixProductsAreExact) {
  const int width = (k - 4) / 2;
  const Integers x = sample(width, 15), y = sample(width, 21, 2);
  for (const Operands known : {Operands::unknown, Operands::first_known, Operands::second_known}) {
    const Outcome outcome = harness.run({to_tensor(x, harness.ring()).reshape({5, 3}),
                                         to_tensor(y, harness.ring()).reshape({3, 7})},
                                        product(Bilinear::matmul()), known);
    expect_exactly(outcome, Integers(35), [&](std::size_t i) {
      Integer sum = 0;
      for (std::size_t j = 0; j < 3; ++j) sum += x[i / 7 * 3 + j] * y[j * 7 + i % 7];
      return sum;
    });
  }
}

TEST_P(Conformance, AnOperandServesSeveralProducts) {
  const Integers x = values(k / 2 - 2), y = values(k / 2 - 2, 2);
  for (const Operands known : {Operands::unknown, Operands::first_known, Operands::second_known}) {
    const auto all = [](Protocol& protocol, const Shares& s) {
      const Bilinear times = Bilinear::elementwise();
      const Shares z = protocol.multiply(std::vector<protocols::Product>{
          {times, s[0], s[0]}, {times, s[0], s[1]}, {times, s[1], s[0]}});
      return z[0] + z[1] + z[2] + product()(protocol, {s[1], s[1]});
    };
    expect_exactly(harness.run_on({x, y}, all, known), x,
                   [&](std::size_t i) { return (x[i] + y[i]) * (x[i] + y[i]); });
  }
}

TEST_P(Conformance, TwiceAProductIsExact) {
  const Integers x = values(k / 2 - 1), y = values(k / 2 - 1, 2);
  for (const Operands known : {Operands::unknown, Operands::first_known}) {
    const auto both = [](Protocol& protocol, const Shares& s) {
      return doubled_product()(protocol, s) + doubled_product()(protocol, {s[0]}) -
             product()(protocol, s);
    };
    expect_exactly(harness.run_on({x, y}, both, known), x,
                   [&](std::size_t i) { return x[i] * (y[i] + 2 * x[i]); });
  }
}

TEST_P(Conformance, TruncationNeverFails) {
  const Integers x = values(k - 1);
  for (const int bits : choices(1, k - 2)) {
    SCOPED_TRACE(bits);
    const Integer unit = two_to(bits);
    expect_each(harness.run_on({x}, truncation(bits)), x,
                [&](std::size_t i, const Integer& got) { return abs(got * unit - x[i]) < unit; });
    expect_exactly(harness.run_on({x}, truncation(bits, Rounding::exact)), x,
                   [&](std::size_t i) { return floor_divide(x[i], unit); });
  }
}

TEST_P(Conformance, TruncationHasNoBiasEvenIfTheSharesAreNotRandom) {
  constexpr int count = 1 << 14;
  for (const int eighths : {1, -5}) {
    const RingTensor x = to_tensor(Integers(count, eighths), harness.ring());
    const Outcome outcome = harness.run({}, [&](Protocol& protocol, const Shares&) {
      return protocol.truncate(protocol.constant(x), 3, Rounding::stochastic);
    });
    double sum = 0;
    for (const Integer& value : outcome.integers()) sum += value.convert_to<double>();
    EXPECT_NEAR(sum / count, eighths / 8.0, 7 * 0.5 / 128);  // seven standard deviations
  }
}

TEST_P(Conformance, SignsAreExactOverTheirWholeWidth) {
  for (const int width : choices(2, k)) {
    SCOPED_TRACE(width);
    const Integers x = values(width);
    expect_exactly(harness.run_on({x}, sign_as_integer(width)), x,
                   [&](std::size_t i) { return x[i] >= 0 ? 1 : 0; });
    expect_exactly(harness.run_on({x}, rectifier(width)), x,
                   [&](std::size_t i) { return x[i] >= 0 ? x[i] : 0; });
  }
}

TEST_P(Conformance, OneSignSelectsSeveralValues) {
  const std::vector<Integers> x = pairs();
  for (const std::size_t which : {0, 1}) {
    const Outcome outcome = harness.run_on(x, [&](Protocol& protocol, const Shares& shares) {
      return protocol.select(protocol.sign(shares[0], k), shares)[which];
    });
    expect_exactly(outcome, x[0], [&](std::size_t i) { return x[0][i] >= 0 ? x[which][i] : 0; });
  }
}

TEST_P(Conformance, TruncationAndReluFuse) {
  const Integers x = values(k - 1);
  for (const int bits : choices(1, k - 2)) {
    SCOPED_TRACE(bits);
    const Integer unit = two_to(bits);
    expect_each(harness.run_on({x}, truncating_rectifier(bits)), x,
                [&](std::size_t i, const Integer& got) {
                  return x[i] <= 0 ? got == 0 : abs(got * unit - x[i]) < unit;
                });
    expect_exactly(harness.run_on({x}, truncating_rectifier(bits, Rounding::exact)), x,
                   [&](std::size_t i) { return x[i] <= 0 ? 0 : x[i] / unit; });
  }
}

TEST_P(Conformance, ZeroIsToldFromEverythingElse) {
  for (const int width : choices(2, k)) {
    SCOPED_TRACE(width);
    Integers x = values(width);
    std::ranges::replace(x, -two_to(width - 1), 0);
    expect_exactly(harness.run_on({x}, zero_test(width)), x,
                   [&](std::size_t i) { return x[i] == 0 ? 1 : 0; });
  }
}

TEST_P(Conformance, EveryEntryOfATableIsFound) {
  for (const int bits : {1, 3, k == 8 ? 7 : 5}) {
    const Integers table = sample(k, std::size_t{1} << bits);
    Integers x(512);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = i % table.size();
    expect_exactly(harness.run_on({x}, table_look_up(table)), x,
                   [&](std::size_t i) { return table[i % table.size()]; });
  }
}

TEST_P(Conformance, OneOpeningServesManyThresholds) {
  for (const int width : choices(3, k)) {
    SCOPED_TRACE(width);
    const Integers x = values(width - 1);
    const Integers thresholds{1 - two_to(width - 2), -1, 0, 0, 1, two_to(width - 2)};
    const Integers rises = sample(k - 3, 2 * thresholds.size());
    expect_exactly(harness.run_on({x}, step_functions(width, thresholds, rises)),
                   Integers(2 * x.size()), [&](std::size_t i) {
                     Integer sum = 0;
                     for (std::size_t j = 0; j < thresholds.size(); ++j) {
                       if (x[i % x.size()] >= thresholds[j])
                         sum += rises[i / x.size() * thresholds.size() + j];
                     }
                     return sum;
                   });
  }
}

TEST_P(Conformance, AProductFeedsEveryPrimitive) {
  const Integers x = values(k - 1), ones(x.size(), 1);
  const auto of_product = [&](const Primitive& primitive) {
    return harness.run_on({x, ones}, [&](Protocol& protocol, const Shares& shares) {
      const Share z = product()(protocol, shares);
      return primitive(protocol, {z, z, shares[1]});
    });
  };
  const Primitive times_one = [](Protocol& protocol, const Shares& z) {
    return product()(protocol, {z[0] + z[2], z[2]}) - z[2];
  };
  expect_exactly(of_product(times_one), x, [&](std::size_t i) { return x[i]; });
  expect_exactly(of_product(selection(k)), x, [&](std::size_t i) { return x[i] >= 0 ? x[i] : 0; });
  expect_exactly(of_product(rectifier(k)), x, [&](std::size_t i) { return x[i] >= 0 ? x[i] : 0; });
  expect_exactly(of_product(truncation(2, Rounding::exact)), x,
                 [&](std::size_t i) { return floor_divide(x[i], 4); });
  expect_each(of_product(truncation(2)), x,
              [&](std::size_t i, const Integer& got) { return abs(4 * got - x[i]) < 4; });
}

TEST_P(Conformance, EmptyAndSingleTensorsWork) {
  for (const auto& [name, primitive] : every_primitive(k)) {
    SCOPED_TRACE(name);
    EXPECT_THAT(harness.run_on({{}, {}}, primitive).integers(), ::testing::IsEmpty());
    EXPECT_EQ(harness.run_on({{0}, {0}}, primitive).integers(),
              Integers{name == "sign" || name == "zero test" ? 1 : 0});
  }
}

INSTANTIATE_TEST_SUITE_P(, Conformance, ::testing::ValuesIn(configurations()), name_of);

TEST(Plain, NamesWhatOverflowed) {
  const auto overflows = [](const std::vector<Integers>& x, const Primitive& primitive) {
    return [=] { Harness({"plain", 64, 2}).run_on(x, primitive); };
  };
  const Integers large{two_to(61)};
  EXPECT_THAT(overflows({{two_to(62)}}, truncation(16)), Fails(Failure::range, "truncation"));
  EXPECT_THAT(overflows({{two_to(31)}}, rectifier(32)), Fails(Failure::range, "compared"));
  EXPECT_THAT(overflows({large, {8}}, product()), Fails(Failure::range, "output"));
  // 2^61 · 2^61 · 64 would wrap to zero even in a 128-bit ring.
  const auto wraps_twice = [](Protocol& protocol, const Shares& x) {
    return product(Bilinear::matmul())(protocol, {x[0].reshape({1, 64}), x[0].reshape({64, 1})});
  };
  EXPECT_THAT(overflows({Integers(64, large[0])}, wraps_twice), Fails(Failure::range, "product"));
}

}  // namespace
}  // namespace tercet::testing
