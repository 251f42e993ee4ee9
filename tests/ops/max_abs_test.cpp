#include "support/errors.h"
#include "support/on_shares.h"

namespace tercet::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

class MaxAbs : public OnShares {
 protected:
  static std::int64_t bytes_of_a_layer(const Settings& settings) {
    Session other = Session::local(settings);
    const Tensor x = other.share(Array({1, 1, 64, 64}, Numbers(4096, 1.5)));
    other.reveal(relu(max_pool(x * x, {2, 2})));
    std::int64_t bytes = 0;
    for (const auto& [role, sent] : other.statistics().compute.bytes_sent) bytes += sent;
    return bytes;
  }
};

TEST_P(MaxAbs, ComparisonsAreRightUpToIt) {
  const Tensor x = share({100, -100, unit, -unit, 0}), root = share({10, -10, 0.5, -0.5, 0});
  const Tensor product = root * share({10, 10, 10, 10, 10});
  EXPECT_THAT(reveal(relu(x)), ElementsAre(100, 0, unit, 0, 0));
  EXPECT_THAT(reveal(relu(product)), ElementsAre(100, 0, 5, 0, 0));
  EXPECT_THAT(reveal(less(x, -x)), ElementsAre(0, 1, 0, 1, 0));
  EXPECT_THAT(reveal(maximum(x, constant(Array::scalar(-1e6)))),
              ElementsAre(100, -100, unit, -unit, 0));
  EXPECT_THAT(reveal(sort(root * 10)), ElementsAre(-100, -5, 0, 5, 100));
  EXPECT_THAT(reveal(gelu(x)), Pointwise(DoubleNear(2 * unit), {100, 0, 0, 0, 0}));
}

TEST_P(MaxAbs, SaysNothingOfIntegersOrOfWhatIsNotCompared) {
  EXPECT_THAT(wholes(relu(share_wholes({1L << 50, -(1L << 50)}))), ElementsAre(1L << 50, 0));
  EXPECT_THAT(reveal(relu(share({1e4, -1e4}) * 0x1p-10) * 1024), ElementsAre(1e4, 0));
}

TEST_P(MaxAbs, SavesBytes) {
  Settings without = GetParam();
  without.max_abs = 0;
  EXPECT_LT(bytes_of_a_layer(GetParam()), bytes_of_a_layer(without) * 5 / 6);
}

TEST_P(MaxAbs, IsEnforcedByTheGuardAndByPlain) {
  Settings guarded = GetParam(), clear = GetParam();
  clear.guard = false;
  clear.protocol = "plain";
  for (const Settings& settings : {guarded, clear}) {
    Session other = Session::local(settings);
    const auto square_of = [&](double number) {
      const Tensor x = other.share(Array::scalar(number));
      return other.reveal(relu(x * x)).to_vector<double>()[0];
    };
    EXPECT_EQ(square_of(10), 100);
    EXPECT_THAT([&] { square_of(settings.guard ? 20 : 11.5); }, Fails(Failure::range, "range"));
  }
}

INSTANTIATE_TEST_SUITE_P(, MaxAbs,
                         ::testing::Values(Settings{.max_abs = 100},
                                           Settings{.protocol = "snn", .max_abs = 100},
                                           Settings{.protocol = "fss", .max_abs = 100},
                                           Settings{.protocol = "replicated", .max_abs = 100}),
                         name_of_settings);

}  // namespace
}  // namespace tercet::testing
