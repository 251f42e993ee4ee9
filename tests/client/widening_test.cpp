// A local session with default settings moves to the range that its values need.

#include "support/errors.h"
#include "support/on_shares.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::FloatNear;
using Floats = std::vector<float>;

class Widening : public OnShares {
 protected:
  static Array floats(const Floats& values) { return {{std::ssize(values)}, values}; }
  Tensor single(const Floats& values) { return session.share(floats(values)); }
  Floats get(const Tensor& x) { return session.reveal(x).to_vector<float>(); }
  int ring_bits() const { return session.settings().ring_bits; }

  static Plan square_of_sum() {
    PlanBuilder builder;
    const Tensor x = builder.input("x", DType::float32, {1}, "bob") +
                     builder.input("w", DType::float32, {1}, "alice");
    builder.output("y", x * x, {"bob"});
    return builder.build();
  }
};

TEST_P(Widening, ModerateSinglePrecisionStaysNarrow) {
  const Tensor labels = share_wholes({1, 0});
  EXPECT_THAT(get(take(relu(single({1.5, -2}) * single({3, 4})), labels)), ElementsAre(0, 4.5));
  EXPECT_EQ(session.settings().range, ValueRange::network);
  EXPECT_EQ(ring_bits(), 64);
  EXPECT_EQ(session.statistics().reruns, 0);
}

TEST_P(Widening, DoublePrecisionIsWideWithoutARerun) {
  EXPECT_NEAR(reveal(share({3e-7}) * share({2e9}))[0], 600, 0.3);
  EXPECT_EQ(session.settings().range, ValueRange::wide);
  EXPECT_EQ(session.statistics().reruns, 0);
}

TEST_P(Widening, AnOverflowRunsAgainAndEverythingElseComesAlong) {
  const Tensor tenth = single({0.1F}), sum = single({1.5}) + single({2});
  const Tensor at_alice = session.send(floats({3}), "alice") * 2.0F;
  session.compute({sum, at_alice});
  session.save("sum", {{"x", sum}});
  const Tensor large = single({70000});
  EXPECT_THAT(get(large * large), ElementsAre(4.9e9F));
  EXPECT_EQ(session.statistics().reruns, 1);
  EXPECT_EQ(ring_bits(), 128);

  EXPECT_THAT(get(tenth), ElementsAre(0.1F));  // it was shared again, with more bits
  EXPECT_THAT(get(sum * session.share(at_alice)), ElementsAre(21));
  EXPECT_THAT(get(session.load("sum").at("x")), ElementsAre(3.5));
  const Tensor huge = single({1e17F});
  EXPECT_THAT(get(huge * huge), ElementsAre(FloatEq(1e34F)));
  EXPECT_EQ(ring_bits(), 256);
  EXPECT_THAT(get(sum + session.load("sum").at("x")), ElementsAre(7));
}

TEST_P(Widening, AFaultThatNoRangeMendsIsNamedAndLeavesTheSessionAsItWas) {
  const Tensor x = single({1, 2}), past = share_wholes({2});
  EXPECT_THAT([&] { get(take(x, past)); }, Fails(Failure::range, "an index outside its axis"));
  EXPECT_EQ(ring_bits(), 64);
  EXPECT_THAT(get(x * x), ElementsAre(1, 4));
}

TEST_P(Widening, AFactorThatWouldRoundToNothingGetsMoreBits) {
  EXPECT_THAT(get(sum(single({-0.01F, 2e-6F}) * single({40, 4000}))),
              ElementsAre(FloatNear(-0.392F, 1e-5F)));
  EXPECT_THAT([&] { get(single({1e-30F}) * 2.0F); },
              Fails(Failure::refused, "all of it rounds to zero"));
}

TEST_P(Widening, AJobRunsAgainWithoutWideningItsSession) {
  const auto run = [&](float x, float w) {
    return session.run(square_of_sum(), {{"x", floats({x})}, {"w", floats({w})}})
        .at("y")
        .to_vector<float>()[0];
  };
  EXPECT_EQ(run(3, 2), 25);
  EXPECT_EQ(session.statistics().reruns, 0);
  EXPECT_EQ(run(65535, 1), 0x1p32F);
  EXPECT_EQ(session.statistics().reruns, 1);
  EXPECT_NEAR(run(0, 1e-4F), 1e-8, 1e-9);  // only alice sees that her input is small
  EXPECT_EQ(session.statistics().reruns, 1);
  EXPECT_EQ(ring_bits(), 64);
}

TEST_P(Widening, AQueryRunsAgain) {
  session.serve("square", square_of_sum(), {{"w", single({1})}});
  EXPECT_THAT(session.query("square", {{"x", floats({65535})}}).at("y").to_vector<float>(),
              ElementsAre(0x1p32F));
}

INSTANTIATE_TEST_SUITE_P(, Widening, ::testing::ValuesIn(every_protocol({})), name_of_settings);

TEST(FixedRanges, NeverWidenAndRefuseWhatRoundsToZero) {
  for (const Settings& settings :
       {Settings{.range = ValueRange::network}, Settings{.ring_bits = 64}}) {
    Session session = Session::local(settings);
    const Tensor large = session.share(Array::scalar(7e13)),
                 tiny = session.share(Array::scalar(1e-7));
    EXPECT_THAT([&] { session.reveal(large * large * large); },
                Fails(Failure::range, "--range wide"));
    EXPECT_THAT([&] { session.reveal(tiny * large); }, Fails(Failure::refused, "--range wide"));
    EXPECT_EQ(session.settings().ring_bits, 64);
  }
}

TEST(FixedRanges, KeepAPublicEpsilonAboveZero) {
  Session session = Session::local({.range = ValueRange::network});
  const Tensor zero = session.share(Array::scalar(0.0)), epsilon = constant(Array::scalar(1e-8));
  EXPECT_TRUE(session.reveal(less(abs(zero), epsilon)).to_vector<bool>()[0]);
  EXPECT_LT(session.reveal(log(maximum(zero, epsilon))).to_vector<double>()[0], -11);
}

TEST(AProduct, IsRoundedOnceForAllItsReaders) {
  for (const ValueRange range : {ValueRange::network, ValueRange::wide}) {
    Session session = Session::local({.range = range});
    Numbers numbers(400);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::sin(i);
    const Tensor x = session.share(Array({100, 4}, numbers));
    const auto count = [&](const Tensor& truths) {
      return session.reveal(sum(astype(truths, DType::int64))).to_vector<std::int64_t>()[0];
    };
    const auto is_largest = [](const Tensor& s) {
      return equal(s, reshape(max(s, {1}), {100, 1}));
    };
    const Tensor found = is_largest(x * x);
    EXPECT_GE(count(found), 100);
    const Tensor copies = take(reshape(x * x, {400}), constant(Array({2, 50}, Wholes(100, 7))));
    EXPECT_EQ(count(equal(copies, max(copies))), 100);
  }
}

}  // namespace
}  // namespace tercet::testing
