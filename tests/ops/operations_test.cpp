#include "tercet/operations.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "base/shapes.h"
#include "support/errors.h"
#include "tercet/session.h"

// The public operations on shares, against double precision.

namespace tercet::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Numbers = std::vector<double>;

class Operations : public ::testing::TestWithParam<Settings> {
 protected:
  Tensor share(const Shape& shape, const Numbers& values) {
    return session.share(Array(shape, values));
  }
  Tensor share(const Numbers& values) { return share({std::ssize(values)}, values); }
  Numbers reveal(const Tensor& x) { return session.reveal(x).to_vector<double>(); }

  /// From -4 to 4, and exact in fixed point.
  Numbers random(std::int64_t count) {
    Numbers values(count);
    for (double& value : values) value = static_cast<double>(random_() % 2048) / 256 - 4;
    return values;
  }

  auto near(const Numbers& values, double units) const {
    return Pointwise(DoubleNear(units * unit), values);
  }

  /// Without the guard, every value of the ring's range reaches the algorithms.
  static Settings unguarded(Settings settings) {
    settings.guard = false;
    return settings;
  }

  Session session = Session::local(unguarded(GetParam()));
  const Settings settings = session.settings();
  const double unit = std::ldexp(1, -settings.frac_bits);
  /// What a product must stay below.
  const double limit = std::ldexp(1, settings.ring_bits - 2 - 2 * settings.frac_bits);

 private:
  std::mt19937 random_{1};
};

TEST_P(Operations, ASumOfProductsIsRoundedOnce) {
  const Numbers a = random(50), b = random(50), c = random(50);
  Numbers expected(50);
  for (int i = 0; i < 50; ++i) expected[i] = a[i] * b[i] - b[i] * c[i] + c[i] + 0.5;
  const Tensor x = share(a), y = share(b), z = share(c);
  EXPECT_THAT(reveal(x * y - y * z + z + 0.5), near(expected, 1));
}

TEST_P(Operations, ASumOverwritesNothingThatIsStillRead) {
  const Tensor x = share({1, -2}), y = share({3, 0.5});
  const auto check = [&](const auto& function, const Numbers& expected) {
    const Tensor result = function(x - y);  // the difference has no handle left when this runs
    EXPECT_THAT(reveal(result), near(expected, 2));
  };
  check([](const Tensor& d) { return d + d; }, {-4, -5});
  check([&](const Tensor& d) { return (d + y) * d; }, {-2, 5});
  check([&](const Tensor& d) { return (reshape(d, {1, 2}) + y) * d; }, {-2, 5});
  check([&](const Tensor& d) { return d + reshape(y, {2, 1}); }, {1, 0.5, -1.5, -2});
  check([&](const Tensor& d) { return d + x * y; }, {1, -3.5});
  // The difference is masked for a product, and its sum must not take that mask.
  check(
      [&](const Tensor& d) {
        const Tensor square = d * d;
        return square - (d + y) * (x - y * 2);
      },
      {9, 0.25});

  const Tensor kept = x - y;
  EXPECT_THAT(reveal(kept), ElementsAre(-2, -2.5));
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(reveal(kept + y), ElementsAre(1, -2));
    EXPECT_THAT(reveal(reshape(x, {2, 1}) + 1), ElementsAre(2, -1));
    EXPECT_THAT(reveal(x + y + y), ElementsAre(7, -1));
  }
}

TEST_P(Operations, SumsOfTwoOwnersInputsLeaveThoseThatAreReadLater) {
  PlanBuilder builder;
  const auto input = [&](const char* name, const char* owner) {
    return builder.input(name, DType::float64, {2}, owner);
  };
  const Tensor a = input("a", "alice"), b = input("b", "bob"), c = input("c", "bob");
  builder.output("y", (a + b + c + c) * b, {"bob"});
  const auto pair = [](double first, double second) { return Array({2}, Numbers{first, second}); };
  const NamedArrays outputs =
      session.run(builder.build(), {{"a", pair(1, 2)}, {"b", pair(3, -1)}, {"c", pair(0.5, 4)}});
  EXPECT_THAT(outputs.at("y").to_vector<double>(), near({15, -9}, 1));
}

TEST_P(Operations, ProductsAreRightUpToTheirLimit) {
  const double root = std::floor(std::sqrt(limit)) - 1;
  const Tensor x = share({root, -root, root}), y = share({root, root, unit});
  EXPECT_THAT(reveal(x * y), ElementsAre(root * root, -root * root, root * unit));
  EXPECT_THAT(reveal(relu(x * y)), ElementsAre(root * root, 0, root * unit));
  EXPECT_THAT(reveal(max(x * y)), ElementsAre(root * root));
}

TEST_P(Operations, APublicFactorKeepsItsPrecisionAndTheWholeRange) {
  const double large = limit / unit / 1024;
  const Numbers values{large, -large, 3, -unit, 0};
  const double relative = std::ldexp(1, 1 - (settings.ring_bits - 2) / 2);
  for (const double factor :
       {0.1, -1e-6, 1.0 / 3, 0.25, 0x1p-70, 1e-300, -3.0, 123.456, 0.999999}) {
    const Numbers got = reveal(share(values) * factor);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double exact = values[i] * factor;
      EXPECT_NEAR(got[i], exact, 2 * unit + std::fabs(exact) * relative) << factor;
    }
  }
}

TEST_P(Operations, SmallFactorsChain) {
  const Tensor x = share({100, -36});
  Tensor y = x * x / 64;
  for (int i = 0; i < 12; ++i) y = y * 0x1p-7;
  EXPECT_THAT(reveal(sum(x * 0.125)), ElementsAre(8));
  EXPECT_THAT(reveal(y + x), near({100, -36}, 1));
  EXPECT_THAT(reveal(relu(x * 0.25) * 0.5 + x * x), near({10012.5, 1296}, 1));
}

TEST_P(Operations, AMeanMaySumBeyondTheLimitOfProducts) {
  const double value = limit / 8;
  const double relative = std::ldexp(1, 1 - (settings.ring_bits - 2) / 2);
  EXPECT_THAT(reveal(mean(share(Numbers(999, value)))), near({value}, 2 + value * relative / unit));
}

TEST_P(Operations, ReductionsTakeAnyAxes) {
  const Tensor x = share({2, 2, 3}, {1, -5, 3, 4, 5, -6, 7, 8, -9, -10, 11, 0});
  EXPECT_THAT(reveal(sum(x, {1})), ElementsAre(5, 0, -3, -3, 19, -9));
  EXPECT_THAT(reveal(sum(x, {0, 2})), ElementsAre(5, 4));
  EXPECT_THAT(reveal(mean(x, {-1, 0})), near({5.0 / 6, 4.0 / 6}, 2));
  EXPECT_THAT(reveal(max(x, {2})), ElementsAre(3, 5, 8, 11));
  EXPECT_THAT(reveal(max(-x, {0, 1})), ElementsAre(10, 5, 9));
  EXPECT_THAT(reveal(maximum(x, slice(x, 0, 1))),
              ElementsAre(7, 8, 3, 4, 11, 0, 7, 8, -9, -10, 11, 0));
  EXPECT_EQ(sum(x, {0, 2}, KeepDims::yes).shape(), (Shape{1, 2, 1}));
}

TEST_P(Operations, ArgmaxBreaksTiesAsAsked) {
  for (const std::int64_t columns : {1, 2, 7, 10}) {
    Numbers values = random(40 * columns), first, last;
    for (double& value : values) value = std::floor(value / 3);
    for (auto row = values.begin(); row != values.end(); row += columns) {
      first.push_back(static_cast<double>(std::max_element(row, row + columns) - row));
      last.push_back(static_cast<double>(std::minmax_element(row, row + columns).second - row));
    }
    const Tensor x = share({40, columns}, values);
    EXPECT_EQ(reveal(argmax(x, 1)), first);
    EXPECT_EQ(reveal(argmax(transpose(x), 0, KeepDims::no, Ties::last)), last);
  }
}

TEST_P(Operations, ComparisonsSpanTheWholeRange) {
  const double top = limit / unit - 1;
  const Tensor x = share({top, -top, unit, -unit});
  EXPECT_THAT(reveal(relu(x)), ElementsAre(top, 0, unit, 0));
  EXPECT_THAT(reveal(maximum(x, -x)), ElementsAre(top, top, unit, unit));
}

TEST_P(Operations, PoolingFollowsPaddingAndCeilMode) {
  const Tensor x = share({1, 1, 5}, {-1, -2, -6, -4, -5});
  PoolOptions options{.window = {.strides = {2}, .pads_before = {1}}, .ceil_mode = true};
  EXPECT_THAT(reveal(max_pool(x, {3}, options)), ElementsAre(-1, -2, -4));
  EXPECT_THAT(reveal(average_pool(x, {3}, options)), near({-1.5, -4, -4.5}, 2));
  options.count_padding = true;
  EXPECT_THAT(reveal(average_pool(x, {3}, options)), near({-1, -4, -4.5}, 2));
  EXPECT_THAT([&] { reveal(max_pool(x, {2}, {.window = {.pads_after = {2}}})); },
              IsRefused("nothing but padding"));
  EXPECT_THAT(reveal(max_pool(x, {2}, {.window = {.dilations = {3}}})), ElementsAre(-1, -2));
}

TEST_P(Operations, MatmulTakesVectorsAndPublicOperands) {
  const Array matrix({2, 3}, Numbers{1, 2, 3, 4, 5, 6.5});
  const Tensor secret = session.share(matrix, "alice");
  for (const Tensor& m : {secret, constant(matrix), secret + 0}) {
    EXPECT_THAT(reveal(matmul(m, share({1, 0, -1}))), ElementsAre(-2, -2.5));
    EXPECT_THAT(reveal(matmul(share({1, -1}), m)), ElementsAre(-3, -3, -3.5));
  }
}

TEST_P(Operations, IntegersAreExactAndMixWithFixedPoint) {
  const Tensor n = session.share(Array({3}, std::vector<std::int64_t>{30001, -7, 0}));
  EXPECT_EQ(session.reveal(n * n - 1).dtype(), DType::int64);
  EXPECT_THAT(reveal(n * n - 1), ElementsAre(900060000, 48, -1));
  EXPECT_THAT(reveal(relu(n) / 2 + share({0.25})), ElementsAre(15000.75, 0.25, 0.25));
}

INSTANTIATE_TEST_SUITE_P(
    , Operations,
    ::testing::Values(Settings{}, Settings{.protocol = "plain"}, Settings{.holders = 3},
                      Settings{.rounding = Rounding::exact},
                      Settings{.ring_bits = 43, .frac_bits = 11}, Settings{.protocol = "snn"},
                      Settings{.protocol = "fss"}, Settings{.protocol = "replicated"},
                      Settings{.protocol = "falcon", .rounding = Rounding::exact},
                      Settings{.ring_bits = 66, .frac_bits = 17}, Settings{.modulus = "2^105+39"}),
    [](const auto& test) {
      const Settings& s = test.param;
      return s.protocol + std::to_string(s.ring_bits) + "_" + std::to_string(test.index);
    });

}  // namespace
}  // namespace tercet::testing
