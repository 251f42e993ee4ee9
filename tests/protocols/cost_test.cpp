#include <gmock/gmock.h>

#include <map>

#include "harness.h"

// Rounds and bytes, as the channels count them, against each recipe's own arithmetic.

namespace tercet::testing {
namespace {

using ring::RingTensor;

struct Cost {
  std::int64_t rounds;
  std::int64_t bits;  // an element, from all roles

  friend Cost operator+(Cost x, Cost y) { return {x.rounds + y.rounds, x.bits + y.bits}; }
  friend bool operator==(const Cost&, const Cost&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Cost& cost) {
    return out << cost.rounds << " rounds, " << cost.bits << " bits";
  }
};

Cost measure(Harness& harness, const Primitive& primitive, std::int64_t count = 1 << 14,
             Operands known = Operands::unknown) {
  const RingTensor zeros = RingTensor::zeros(harness.ring(), {count});
  const Outcome outcome = harness.run({zeros, zeros}, primitive, known);
  EXPECT_EQ(outcome.payload_bytes * 8 % count, 0);
  return {outcome.rounds, outcome.payload_bytes * 8 / count};
}

std::map<std::string, Cost> beaver_costs(std::int64_t k, std::int64_t holders) {
  const std::int64_t f = k / 4;
  const auto open = [&](std::int64_t bits) { return Cost{1, bits * holders * (holders - 1)}; };
  const auto deal = [](std::int64_t bits) { return Cost{0, bits}; };
  const auto less = [&](std::int64_t bits) {
    Cost cost = deal(bits / 4 * 15 + (1 << bits % 4) - 1);
    for (std::int64_t runs = (bits + 3) / 4; runs > 1; runs = (runs + 3) / 4) {
      std::int64_t opened = 0, dealt = 0;
      for (std::int64_t first = 0; first < runs; first += 4) {
        const std::int64_t children = std::min<std::int64_t>(4, runs - first);
        opened += std::array{0, 2, 4, 6}[children - 1] + (first > 0 && children > 1 ? 1 : 0);
        dealt += (first == 0 ? std::array{0, 1, 5, 15} : std::array{0, 2, 8, 22})[children - 1];
      }
      cost = cost + open(opened) + deal(dealt);
    }
    return cost + open(1);
  };
  const Cost divide = holders == 2 ? open(k - f) + deal(2 * f) : open(k) + deal(k + f);
  const Cost floor = open(k) + less(f) + deal(2 * k + f);
  const auto relu = [&](std::int64_t width) { return open(k) + less(width - 1) + deal(2 * k); };
  return {{"product", open(2 * k) + deal(k)},
          {"truncation", divide},
          {"exact truncation", floor},
          {"sign", open(k) + less(k - 1) + deal(k)},
          {"selection", open(k) + relu(k)},
          {"relu", relu(k)},
          {"truncating relu", divide + less(k - f - 1) + deal(2 * k + f)},
          {"exactly truncating relu", floor + relu(k - f)}};
}

class Costs : public ::testing::TestWithParam<Configuration> {
 protected:
  const int k = GetParam().bits;
  Harness harness{GetParam()};
};

TEST_P(Costs, AreThoseOfTheRecipes) {
  for (const auto& [name, primitive] : every_primitive(k)) {
    const Cost expected =
        GetParam().protocol == "plain" ? Cost{0, 0} : beaver_costs(k, GetParam().holders).at(name);
    EXPECT_EQ(measure(harness, primitive), expected) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Costs,
                         ::testing::ValuesIn(std::vector<Configuration>{{"plain", 8, 2},
                                                                        {"plain", 64, 3},
                                                                        {"beaver", 8, 2},
                                                                        {"beaver", 8, 3},
                                                                        {"beaver", 8, 10},
                                                                        {"beaver", 13, 2},
                                                                        {"beaver", 32, 2},
                                                                        {"beaver", 32, 5},
                                                                        {"beaver", 47, 4},
                                                                        {"beaver", 64, 2},
                                                                        {"beaver", 64, 3},
                                                                        {"beaver", 64, 5},
                                                                        {"beaver", 64, 10}}),
                         name_of);

class Rounds : public Costs {};

TEST_P(Rounds, DoNotGrowWithSize) {
  for (const auto& [name, primitive] : every_primitive(k)) {
    EXPECT_EQ(measure(harness, primitive, 1 << 22), measure(harness, primitive, 1 << 10)) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Rounds,
                         ::testing::ValuesIn(std::vector<Configuration>{
                             {"plain", 64, 2}, {"beaver", 64, 2}, {"beaver", 32, 3}}),
                         name_of);

TEST(BeaverCosts, AreAsDocumented) {
  Harness harness({"beaver", 64, 2});
  EXPECT_EQ(measure(harness, product()), (Cost{1, 320}));
  EXPECT_EQ(measure(harness, truncation(16)), (Cost{1, 128}));
  EXPECT_EQ(measure(harness, truncation(16, Rounding::exact)), (Cost{3, 361}));
  EXPECT_EQ(measure(harness, rectifier(64)), (Cost{4, 652}));
  EXPECT_EQ(measure(harness, truncating_rectifier(16)), (Cost{4, 558}));
}

TEST(BeaverCosts, AKnownOperandIsSentOneWay) {
  for (const int holders : {2, 5}) {
    Harness harness({"beaver", 64, holders});
    EXPECT_EQ(measure(harness, product(), 1 << 10, Operands::second_known),
              (Cost{1, (holders - 1) * 128 + 64}));
  }
}

TEST(BeaverCosts, ABatchSharesItsRoundAndAnOperandIsSentOnce) {
  Harness harness({"beaver", 64, 2});
  const Primitive three_products = [](Protocol& protocol, const Shares& x) {
    const ring::Bilinear times = ring::Bilinear::elementwise();
    const Shares z = protocol.multiply(
        std::vector<protocols::Product>{{times, x[0], x[0]}, {times, x[1], x[1]}});
    return z[0] + z[1] + product()(protocol, x);
  };
  EXPECT_EQ(measure(harness, three_products), (Cost{1, 2 * 128 + 3 * 64}));
}

}  // namespace
}  // namespace tercet::testing
