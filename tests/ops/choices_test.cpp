#include <numeric>

#include "support/errors.h"
#include "support/on_shares.h"

// Comparisons, rounding, sorting and look-ups, which are all exact.

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;

class Choices : public OnShares {
 protected:
  /// With many equal pairs, and both ends of the range.
  Numbers any(std::int64_t count) {
    const Numbers pool = both_signs({0, unit, 0.5, 1, 1 + unit, 2.75, 100, largest});
    Numbers values(count);
    for (double& value : values) value = pool[random() % pool.size()];
    return values;
  }

  template <class Exact>
  static Numbers each(const Numbers& x, const Numbers& y, Exact exact) {
    Numbers values(x.size());
    std::ranges::transform(x, y, values.begin(), exact);
    return values;
  }
};

TEST_P(Choices, AnyTwoNumbersCompare) {
  const Numbers a = any(400), b = any(400);
  const Tensor x = share(a), y = share(b);
  EXPECT_EQ(reveal(less(x, y)), each(a, b, std::less()));
  EXPECT_EQ(reveal(less_equal(x, y)), each(a, b, std::less_equal()));
  EXPECT_EQ(reveal(greater(x, y)), each(a, b, std::greater()));
  EXPECT_EQ(reveal(greater_equal(x, y)), each(a, b, std::greater_equal()));
  EXPECT_EQ(reveal(equal(x, y)), each(a, b, std::equal_to()));
  EXPECT_EQ(reveal(not_equal(x, y)), each(a, b, std::not_equal_to()));
  const auto smaller = [](double p, double q) { return std::min(p, q); };
  EXPECT_EQ(reveal(minimum(x, y)), each(a, b, smaller));
  EXPECT_EQ(reveal(where(less(x, y), x, y)), each(a, b, smaller));
  EXPECT_EQ(reveal(abs(x)), each(a, b, [](double p, double) { return std::fabs(p); }));
  EXPECT_EQ(reveal(sign(x)), each(a, b, [](double p, double) { return (p > 0) - (p < 0); }));
  EXPECT_EQ(reveal(clamp(x, constant(Array::scalar(-1)), constant(Array::scalar(2.5)))),
            each(a, b, [](double p, double) { return std::clamp(p, -1.0, 2.5); }));
}

TEST_P(Choices, AProductComparesWithANumberOfAnySize) {
  const Tensor x = share({1.5, -2}), y = share({largest, -largest});
  EXPECT_THAT(reveal(less(x * x, y)), ElementsAre(1, 0));
  EXPECT_THAT(reveal(minimum(x * x, y)), ElementsAre(2.25, -largest));
}

TEST_P(Choices, TruthTablesHoldForSecretAndPublicOperands) {
  const Array a({4}, std::vector{false, false, true, true}),
      b({4}, std::vector{false, true, false, true});
  const Tensor x = session.share(a);
  for (const Tensor& y : {session.share(b), constant(b)}) {
    EXPECT_THAT(wholes(logical_and(x, y)), ElementsAre(0, 0, 0, 1));
    EXPECT_THAT(wholes(logical_or(y, x)), ElementsAre(0, 1, 1, 1));
    EXPECT_THAT(wholes(logical_xor(x, y)), ElementsAre(0, 1, 1, 0));
    EXPECT_THAT(wholes(equal(x, logical_not(y))), ElementsAre(0, 1, 1, 0));
    EXPECT_THAT(reveal(where(y, constant(Array::scalar(2)), constant(Array::scalar(-0.5)))),
                ElementsAre(-0.5, 2, -0.5, 2));
    EXPECT_THAT(reveal(where(y, share({2, 1}, Numbers{3, 4}), constant(Array::scalar(1)))),
                ElementsAre(1, 3, 1, 3, 1, 4, 1, 4));
  }
}

TEST_P(Choices, RoundingAndCastsFollowC) {
  const Numbers a{-2.75, -2, -unit, 0, unit, 1 - unit, 1, 300.5, -129};
  const Tensor x = share(a);
  EXPECT_THAT(reveal(floor(x)), ElementsAre(-3, -2, -1, 0, 0, 0, 1, 300, -129));
  EXPECT_THAT(reveal(ceil(x)), ElementsAre(-2, -2, 0, 0, 1, 1, 1, 301, -129));
  EXPECT_THAT(wholes(cast(x, DType::int64)), ElementsAre(-2, -2, 0, 0, 0, 0, 1, 300, -129));
  EXPECT_THAT(wholes(cast(x, DType::boolean)), ElementsAre(1, 1, 1, 0, 1, 1, 1, 1, 1));
  const Tensor n = share_wholes({-129, -128, -1, 127, 128, 256, 70000});
  EXPECT_THAT(wholes(cast(n, DType::int8)), ElementsAre(127, -128, -1, 127, -128, 0, 112));
  EXPECT_THAT(wholes(cast(n, DType::uint8)), ElementsAre(127, 128, 255, 127, 128, 0, 112));
  EXPECT_THAT(wholes(cast(n, DType::int32)), ElementsAre(-129, -128, -1, 127, 128, 256, 70000));
}

TEST_P(Choices, MinimaNameTheFirstOrLastOfEquals) {
  const Tensor x = share({2, 4}, Numbers{2, -7, -7, 1, largest, 3, -largest, -largest});
  EXPECT_THAT(reveal(min(x, {1})), ElementsAre(-7, -largest));
  EXPECT_THAT(wholes(argmin(x, 1)), ElementsAre(1, 2));
  EXPECT_THAT(wholes(argmin(x, 1, KeepDims::no, Ties::last)), ElementsAre(2, 3));
}

TEST_P(Choices, SumsRunAlongAnAxis) {
  const Tensor x = share({5, 2}, Numbers{1, 10, 2, 20, 3, 30, 4, 40, 5, 50});
  EXPECT_THAT(reveal(cumsum(x, 0)), ElementsAre(1, 10, 3, 30, 6, 60, 10, 100, 15, 150));
  const double near = 4 * unit + 1e-3;
  EXPECT_THAT(reveal(variance(x, {0})),
              ::testing::Pointwise(::testing::DoubleNear(40 * near), {2, 200}));
  EXPECT_NEAR(reveal(variance(share({1, 2, 3, 6}), {}, KeepDims::no, 1))[0], 14.0 / 3, near);
}

TEST_P(Choices, SortingIsStableForEverySizeAndCount) {
  for (const std::int64_t size : {1, 2, 5, 8, 19}) {
    const Numbers a = any(3 * size);
    const Tensor x = share({size, 3}, a);
    for (const std::int64_t count : {std::int64_t{0}, std::int64_t{1}, size / 2 + 1, size}) {
      const Order order = count % 2 == 0 ? Order::ascending : Order::descending;
      Numbers values(3 * count);
      Wholes indices(3 * count);
      for (int column = 0; column < 3; ++column) {
        Wholes sorted(size);
        std::iota(sorted.begin(), sorted.end(), 0);
        std::ranges::stable_sort(sorted, {}, [&](std::int64_t row) {
          return order == Order::ascending ? a[3 * row + column] : -a[3 * row + column];
        });
        for (std::int64_t i = 0; i < count; ++i) {
          indices[3 * i + column] = sorted[i];
          values[3 * i + column] = a[3 * sorted[i] + column];
        }
      }
      const TopK best = top_k(x, count, 0, order);
      EXPECT_EQ(reveal(best.values), values) << count << " of " << size;
      EXPECT_EQ(wholes(best.indices), indices) << count << " of " << size;
    }
  }
}

TEST_P(Choices, EveryRowOfATableIsFound) {
  for (const std::int64_t size : {1, 2, 32, 33, effort(16) < 16 ? 40 : 203}) {
    const Numbers table = any(2 * size);
    Wholes indices(2 * size);
    std::iota(indices.begin(), indices.end(), -size);
    for (const Tensor& x : {share({size, 2}, table), constant(Array({size, 2}, table))})
      EXPECT_EQ(reveal(take(x, share_wholes(indices))), joined(table, table)) << size;
  }
}

TEST_P(Choices, SecretIndicesPickAsNumPyDoes) {
  Numbers counting(12);
  std::iota(counting.begin(), counting.end(), 0);
  const Tensor x = share({2, 3, 2}, counting);
  const Array indices({2, 1}, Wholes{2, -3});
  for (const Array& chosen : {indices, Array::scalar(std::int64_t{1})}) {
    const Tensor picked = take(x, session.share(chosen), 1), expected = take(x, chosen, 1);
    EXPECT_EQ(picked.shape(), expected.shape());
    EXPECT_EQ(reveal(picked), reveal(expected));
  }
  EXPECT_THAT(reveal(take_along_axis(x, share({2, 1, 2}, Wholes{2, 0, 1, -1}), 1)),
              ElementsAre(4, 1, 8, 11));
}

INSTANTIATE_TEST_SUITE_P(, Choices, ::testing::ValuesIn(various_settings()), name_of_settings);

TEST(Choice, WrongOperandsAreRefusedAtOnce) {
  Session session = Session::local();
  const Tensor x = session.share(Array({2, 2}, Numbers{1, 2, 3, 4}));
  EXPECT_THAT([&] { where(x, x, x); }, Fails(Failure::refused, "needs bool"));
  EXPECT_THAT([&] { take(x, x); }, Fails(Failure::refused, "integer type"));
  EXPECT_THAT([&] { trunc_divide(x, x); }, Fails(Failure::refused, "integer type"));
  EXPECT_THAT([&] { top_k(x, 3); }, Fails(Failure::refused, "does not have 3"));
  EXPECT_THAT([&] { x / constant(Array::scalar(0)); }, Fails(Failure::refused, "zero"));
  EXPECT_THAT(
      [&] {
        layer_norm(reshape(x, {2, 1, 2}), {0, 2});
      },
      Fails(Failure::refused, "neighbours"));
}

}  // namespace
}  // namespace tercet::testing
