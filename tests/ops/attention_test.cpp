#include <gmock/gmock.h>

#include <cmath>

#include "plan/graph.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/on_shares.h"

namespace tercet::testing {
namespace {

class Attention : public OnShares {
 protected:
  Numbers drawn(std::int64_t count, double size) {
    Numbers values(count);
    for (double& x : values) x = uniform(-size, size);
    return values;
  }

  /// With one feature, so that a score is one product. Every third key is hidden.
  void expect_right(std::int64_t queries, std::int64_t keys, std::int64_t diagonal) {
    const Numbers q = drawn(queries, 2), x = drawn(keys, 2), v = drawn(keys, 1);
    std::vector<bool> visible(keys);
    for (std::int64_t j = 0; j < keys; ++j) visible[j] = j % 3 != 0;
    Numbers exact(queries);
    for (std::int64_t i = 0; i < queries; ++i) {
      double total = 0;
      for (std::int64_t j = 0; j < keys && j <= i + diagonal; ++j) {
        const double weight = visible[j] ? std::exp(q[i] * x[j]) : 0;
        total += weight;
        exact[i] += weight * v[j];
      }
      if (total > 0) exact[i] /= total;
    }
    const Tensor y = attention(share({queries, 1}, q), share({keys, 1}, x), share({keys, 1}, v),
                               {.visible = share({keys}, visible), .diagonal = diagonal});
    EXPECT_THAT(session.get(y), IsNear(exact, 8 * unit + 1e-14));
  }
};

TEST_P(Attention, IsRightInCausalTilesAndOverManyKeys) {
  expect_right(40, 37, -1);
  expect_right(2, 2100, 2100);
}

INSTANTIATE_TEST_SUITE_P(, Attention,
                         ::testing::Values(Settings{.range = ValueRange::network}, Settings{},
                                           Settings{.protocol = "replicated", .guard = false},
                                           Settings{.protocol = "plain", .guard = false},
                                           Settings{.holders = 3, .range = ValueRange::network},
                                           Settings{.modulus = "2^127-1"}),
                         name_of_settings);

using NarrowAttention = Attention;
INSTANTIATE_TEST_SUITE_P(, NarrowAttention,
                         ::testing::Values(Settings{.range = ValueRange::network}),
                         name_of_settings);

TEST_P(NarrowAttention, TakesMoreScoresThanItHoldsAtOnce) { expect_right(1030, 1030, 1030); }

TEST_P(NarrowAttention, OfNoKeysIsZero) {
  const Tensor none = share({0, 3}, Numbers());
  EXPECT_THAT(session.get(attention(share({1, 3}, Numbers(3)), none, none)), IsNear({0, 0, 0}, 0));
  EXPECT_THAT([&] { attention(share({1, 2}, Numbers(2)), none, none); }, IsRefused("do not suit"));
}

TEST_P(NarrowAttention, AnEmbeddingIsExactOrStops) {
  Numbers table = drawn(300L * 20, 4000);
  const Tensor ids = share_wholes({299, 0});
  Numbers rows(table.end() - 20, table.end());
  rows.insert(rows.end(), table.begin(), table.begin() + 20);
  EXPECT_EQ(reveal(take(share({300, 20}, table), ids, 0)), rows);
  EXPECT_EQ(reveal(take(share({300, 20}, table) + 0, ids, 0)), rows);
  table[0] = 70000;
  EXPECT_THAT(
      [&] {
        reveal(take(share({300, 20}, table), ids, 0));
      },
      ::testing::Throws<Error>(::testing::Property(&Error::failure, Failure::range)));
}

TEST_P(NarrowAttention, EachDrawFallsInItsTokensPartOfTheLikeliest) {
  constexpr std::int64_t draws = 500;
  const Numbers logits{0, -40, std::log(2), -0.01, std::log(5), -9};  // three weigh 1, 2 and 5
  Wholes points{0, (1 << 30) - 1}, wanted{0, 4};
  for (std::int64_t i = 2; i < draws; ++i) {
    const std::int64_t eighth = i % 8;
    points.push_back(
        static_cast<std::int64_t>(0x1p27 * (static_cast<double>(eighth) + uniform(0.001, 0.999))));
    wanted.push_back(eighth < 1 ? 0 : eighth < 3 ? 2 : 4);
  }
  const Tensor rows = broadcast_to(share(logits), {draws, 6});
  EXPECT_EQ(wholes(plan::record("sample", {rows, share({}, Wholes{3}), share_wholes(points)})),
            wanted);
}

}  // namespace
}  // namespace tercet::testing
