#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <set>

#include "harness.h"
#include "protocols/common/tree_layout.h"

// Rounds and bytes, as the channels count them, against each recipe's own arithmetic.

namespace tercet::testing {
namespace {

using ring::RingTensor;
using Count = std::int64_t;

struct Cost {
  Count rounds;
  Count bits;  // an element, from all roles, rounded down

  friend Cost operator+(Cost x, Cost y) { return {x.rounds + y.rounds, x.bits + y.bits}; }
  friend bool operator==(const Cost&, const Cost&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Cost& cost) {
    return out << cost.rounds << " rounds, " << cost.bits << " bits";
  }
};
using CostTable = std::map<std::string, Cost>;

Cost measure(Harness& harness, const Primitive& primitive, Count count = 1 << 12,
             Operands known = Operands::unknown) {
  const RingTensor zeros = RingTensor::zeros(harness.ring(), {count});
  const Outcome outcome = harness.run({zeros, zeros}, primitive, known);
  return {outcome.rounds, outcome.payload_bytes * 8 / count};
}

/// The recipes of one configuration. What a dealer sends takes no round of its own.
class Recipes {
 public:
  explicit Recipes(const Configuration& c)
      : protocol_(c.protocol),
        k(c.bits),
        f(k / 4),
        holders_(c.holders),
        has_modulus_(!c.modulus.empty()) {}

  CostTable table() const {
    if (protocol_ == "replicated") return replicated();
    if (has_modulus_) return with_modulus();
    const Cost divide = holders_ == 2 ? open(1) + deal(f) : open(k) + deal(k + f);
    const Cost opened_quotient = holders_ == 2 ? divide + deal(2 * (k - f)) : divide;
    const Cost floor = open(k) + less(f) + deal(2 * k + f);
    const auto sign = [&](Count width) { return open(width) + less(width - 1) + deal(k); };
    const auto relu = [&](Count width) {
      const Count opened = holders_ == 2 ? std::min(width + 1, k) : k;
      return open(opened) + less(width - 1) + choice(opened);
    };
    const auto steps = [&](Count width) { return open(width) + three_steps(width, k); };
    const bool fss = protocol_ == "fss";
    // The helper of `snn` has to answer, and opening the selected value fits beside that.
    return {{"product", open(2 * k) + deal(k)},
            {"truncation", divide},
            {"exact truncation", floor},
            {"sign", sign(k)},
            {"selection", relu(k) + (protocol_ == "snn" ? deal(2 * k) : open(k))},
            {"relu", relu(k)},
            {"truncating relu", opened_quotient + less(k - f - 1) + choice(k - f)},
            {"exactly truncating relu", floor + relu(k - f)},
            {"zero test", fss ? open(k) + less(k) + deal(k) : times(2, sign(k))},
            {"look-up", fss ? open(2) + deal(2L * 3 * 128) : steps(3)},
            {"steps", steps(k)}};
  }

 private:
  static Cost deal(Count bits) { return {0, bits}; }
  static Cost times(Count elements, Cost cost) { return {cost.rounds, elements * cost.bits}; }
  Cost open(Count bits) const {
    return {1, bits * (protocol_ == "replicated" ? 2 : holders_ * (holders_ - 1))};
  }

  /// Of so many comparisons with one mask, whose tables or keys are dealt once.
  Cost less(Count bits, Count comparisons = 1) const {
    if (protocol_ == "fss")
      return deal(2L * 128 * (std::max<Count>(bits - 7, 0) + 1)) + times(comparisons, open(1));
    if (protocol_ == "snn")
      return {2, 8 * (bits / 2 * 3 + bits % 2 + comparisons * 2 * ((bits + 1) / 2 + 1))};
    const protocols::TreeLayout layout =
        protocols::cheapest_layout(static_cast<int>(bits), comparisons);
    Cost tables = deal(0), tree = open(1);
    for (const int width : layout.digits) tables = tables + deal((1 << width) - 1);
    for (const std::vector<int>& groups : layout.levels) {
      Count opened = 0, dealt = 0;
      for (bool is_lowest = true; const int children : groups) {
        opened += 2 * (children - 1) + (!is_lowest && children > 1 ? 1 : 0);
        dealt += (is_lowest ? std::array{0, 1, 5, 15} : std::array{0, 2, 8, 22})[children - 1];
        is_lowest = false;
      }
      tree = tree + open(opened) + deal(dealt);
    }
    return tables + times(comparisons, tree);
  }

  Cost three_steps(Count width, Count ring_bits) const {
    return less(width - 1, 3) + deal(3 * ring_bits);
  }

  /// What follows the comparison of a value that was opened in so many bits. Two holders of
  /// `beaver` multiply in those bits, and extend the product beside the comparison's last round.
  Cost choice(Count opened) const {
    const bool extends = protocol_ == "beaver" && holders_ == 2 && opened < k;
    return deal(extends ? k + opened + 2 : 3 * k - opened);
  }

  /// The pair needs the third holder's first message before it can start, unless it has just
  /// opened.
  CostTable replicated() const {
    const Cost wait{1, 0}, reshare = open(k);
    const Cost floor = open(k) + less(f) + deal(2 * k + f) + reshare;
    const auto sign = [&](Count width) { return wait + less(width - 1) + deal(k) + reshare; };
    const auto relu = [&](Count width) { return less(width - 1) + deal(2 * k) + reshare; };
    return {{"product", {0, 0}},
            {"truncation", open(k) + deal(k + f) + open(f)},
            {"exact truncation", floor},
            {"sign", sign(k)},
            {"selection", wait + relu(k)},
            {"relu", wait + relu(k)},
            {"truncating relu", open(k) + deal(k + f) + deal(f) + relu(k - f)},
            {"exactly truncating relu", floor + relu(k - f)},
            {"zero test", times(2, sign(k))},
            {"look-up", wait + three_steps(3, k) + reshare},
            {"steps", wait + three_steps(k, k) + reshare}};
  }

  /// Masks are dealt, so the first opening waits for the provider.
  CostTable with_modulus() const {
    const Count q = k + 42;
    const Cost wait{1, 0}, mask = deal(q) + open(q);
    const Cost divide = wait + mask + deal(q), floor = divide + less(f) + deal(q);
    const auto sign = [&](Count width) { return wait + mask + less(width - 1) + deal(q); };
    const auto relu = [&](Count width) { return mask + less(width - 1) + deal(2 * q); };
    return {{"product", open(2 * q) + deal(q)},
            {"truncation", divide},
            {"exact truncation", floor},
            {"sign", sign(k)},
            {"selection", sign(k) + open(q) + deal(q)},
            {"relu", wait + relu(k)},
            {"truncating relu", divide + relu(k - f)},
            {"exactly truncating relu", floor + relu(k - f)},
            {"zero test", times(2, sign(k))},
            {"look-up", wait + mask + three_steps(3, q)},
            {"steps", wait + mask + three_steps(k, q)}};
  }

  std::string protocol_;
  Count k, f, holders_;
  bool has_modulus_;
};

class Costs : public ::testing::TestWithParam<Configuration> {
 protected:
  const int k = GetParam().bits;
  Harness harness{GetParam()};
};

TEST_P(Costs, AreThoseOfTheRecipes) {
  const CostTable recipes = Recipes(GetParam()).table();
  for (const auto& [name, primitive] : every_primitive(k)) {
    EXPECT_EQ(measure(harness, primitive),
              (GetParam().protocol == "plain" ? Cost{0, 0} : recipes.at(name)))
        << name;
  }
}

/// Of the protocols whose recipes this file has.
std::vector<Configuration> with_recipes() {
  const std::set<std::string> known{"beaver", "snn", "fss", "replicated", "plain"};
  std::vector<Configuration> all = configurations();
  std::erase_if(all, [&](const Configuration& c) { return !known.contains(c.protocol); });
  return all;
}

INSTANTIATE_TEST_SUITE_P(, Costs, ::testing::ValuesIn(with_recipes()), name_of);

class Rounds : public Costs {};

TEST_P(Rounds, DoNotGrowWithSize) {
  for (const auto& [name, primitive] : every_primitive(k)) {
    EXPECT_EQ(measure(harness, primitive, 1 << 22), measure(harness, primitive, 1 << 10)) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Rounds,
                         ::testing::ValuesIn(std::vector<Configuration>{{"plain", 64, 2},
                                                                        {"beaver", 64, 2},
                                                                        {"beaver", 32, 3},
                                                                        {"snn", 32, 2},
                                                                        {"fss", 12, 2},
                                                                        {"replicated", 64, 3}}),
                         name_of);

TEST(TreeLayouts, CoverEveryWidthInTheFewestRounds) {
  for (int bits = 1; bits < 300; ++bits) {
    for (const int comparisons : {1, 20}) {
      const auto [digits, levels] = protocols::cheapest_layout(bits, comparisons);
      EXPECT_EQ(std::reduce(digits.begin(), digits.end()), bits);
      EXPECT_LE(std::ranges::max(digits), 4);
      EXPECT_EQ(levels.size(), (bits > 4) + (bits > 16) + (bits > 64) + (bits > 256));
      std::size_t runs = digits.size();
      for (const std::vector<int>& groups : levels) {
        EXPECT_EQ(std::reduce(groups.begin(), groups.end()), runs);
        EXPECT_LE(std::ranges::max(groups), 4);
        runs = groups.size();
      }
      EXPECT_EQ(runs, 1);
    }
  }
  EXPECT_EQ(protocols::cheapest_layout(30, 1).digits, std::vector(10, 3));
}

TEST(Costs64, AreAsDocumented) {
  const std::map<std::string, std::vector<Cost>> documented{
      {"beaver", {{1, 320}, {1, 18}, {3, 361}, {4, 652}, {4, 493}}},
      {"snn", {{1, 320}, {1, 18}, {3, 608}, {3, 1536}, {3, 1218}}},
      {"fss", {{1, 320}, {1, 18}, {2, 2834}, {2, 14850}, {2, 10756}}},
      {"replicated", {{0, 0}, {2, 240}, {4, 489}, {5, 652}, {5, 745}}},
      {"spdz2k", {{1, 624}, {1, 480}, {5, 2129}, {7, 7027}, {8, 5819}}}};
  for (const auto& [protocol, costs] : documented) {
    Harness harness({protocol, 64, 0});
    std::vector<Cost> measured;
    for (const Primitive& primitive : {product(), truncation(16), truncation(16, Rounding::exact),
                                       rectifier(64), truncating_rectifier(16)}) {
      measured.push_back(measure(harness, primitive));
    }
    EXPECT_EQ(measured, costs) << protocol;
  }
}

TEST(BeaverCosts, AKnownOperandIsSentOneWay) {
  for (const int holders : {2, 5}) {
    Harness harness({"beaver", 64, holders});
    EXPECT_EQ(measure(harness, product(), 1 << 10, Operands::second_known),
              (Cost{1, (holders - 1) * 128 + 64}));
  }
}

Share three_products(Protocol& protocol, const Shares& x) {
  const ring::Bilinear times = ring::Bilinear::elementwise();
  const Shares z =
      protocol.multiply(std::vector<protocols::Product>{{times, x[0], x[0]}, {times, x[1], x[1]}});
  return z[0] + z[1] + product()(protocol, x);
}

TEST(Batches, ShareTheirRoundAndSendEachOperandOnce) {
  Harness beaver({"beaver", 64, 2});
  EXPECT_EQ(measure(beaver, three_products), (Cost{1, 2 * 128 + 3 * 64}));
  Harness replicated({"replicated", 64, 3});
  const Primitive of_products = [](Protocol& protocol, const Shares& x) {
    return three_products(protocol, {product()(protocol, x), product()(protocol, x)});
  };
  EXPECT_EQ(measure(replicated, of_products), (Cost{1, 2L * 192}));
}

}  // namespace
}  // namespace tercet::testing
