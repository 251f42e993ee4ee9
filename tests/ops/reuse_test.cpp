// What is worked out once, and what keeps its precision on the way.

#include <gmock/gmock.h>

#include <cmath>

#include "support/errors.h"
#include "support/numbers.h"
#include "tercet/tercet.h"

namespace tercet::testing {
namespace {

class Reuse : public ::testing::TestWithParam<Settings> {
 protected:
  /// Small whole numbers that no holder knows.
  Tensor share(const Shape& shape, int seed) {
    std::vector<double> values(shape[0] * shape[1] * (shape.size() > 2 ? shape[2] : 1));
    for (double& value : values) value = (seed = (seed * 37 + 11) % 101) % 7 - 3;
    Tensor x = session.share(Array(shape, values)) + 0;
    session.compute({x});
    return x;
  }

  std::int64_t bytes_of(const std::vector<Tensor>& values) {
    const PhaseCost before = session.statistics().compute;
    session.compute(values);
    std::int64_t bytes = 0;
    for (const auto& [role, sent] : session.statistics().compute.bytes_sent)
      bytes += sent - before.bytes_sent.at(role);
    return bytes;
  }

  Session session = Session::local(GetParam());
};

INSTANTIATE_TEST_SUITE_P(
    Protocols, Reuse,
    ::testing::Values(Settings{.guard = false}, Settings{.protocol = "replicated", .guard = false},
                      Settings{.protocol = "plain", .guard = false}, Settings{.ring_bits = 64}),
    [](const auto& test) { return test.param.guard ? "guard" : test.param.protocol; });

TEST_P(Reuse, AProductReadsATransposeWhereItLies) {
  const Axes swap{0, 2, 1};
  const auto copied = [](const Tensor& x) { return x + 0; };
  const auto expect_same = [&](const Tensor& fused, const Tensor& plain) {
    EXPECT_EQ(session.get(fused).to_vector<double>(), session.get(plain).to_vector<double>());
  };
  const Tensor x = share({2, 3, 5}, 1), y = share({2, 7, 3}, 2), w = share({4, 5}, 3);
  expect_same(matmul(transpose(x, swap), transpose(y, swap)),
              matmul(copied(transpose(x, swap)), copied(transpose(y, swap))));
  expect_same(matmul(x, transpose(w)), matmul(x, copied(transpose(w))));
  expect_same(matmul(transpose(x, swap), x), matmul(copied(transpose(x, swap)), x));
  const Tensor kept = transpose(w);
  expect_same(matmul(kept, w) + sum(kept), matmul(copied(transpose(w)), w) + sum(w));
}

TEST_P(Reuse, AValueIsComputedOnceEvenWithoutAHandle) {
  Tensor x = session.share(vector_of(std::vector(200, 1 + 0x1p-15)));
  x = relu(x * 0.3);  // its rounding is random
  const Tensor doubled = x * 2;
  x = x + x;
  EXPECT_EQ(session.get(x).to_vector<double>(), session.get(doubled).to_vector<double>());
}

TEST_P(Reuse, ArithmeticOnConstantsKeepsItsPrecision) {
  const Tensor small = constant(Array::scalar(3e-9)), x = session.share(vector_of({1000}));
  EXPECT_THAT(session.get(x * (small / (small * 7 - small) +
                               pow(small * 1e8, constant(Array::scalar(3.0))))),
              IsNear({1000.0 / 6 + 27}, 1e-4));
}

TEST_P(Reuse, AProductKeepsItsSmallestBitsIfScaledUpAndItsMeanIfScaledDown) {
  const Tensor x = session.share(vector_of({3 * 0x1p-16, -5}));
  EXPECT_THAT(session.get(x * x * 65536), IsNear({9 * 0x1p-16, 25 * 65536}, 0));
  const Tensor y = session.share(vector_of(std::vector(4000, 1.5)));
  const Tensor small = y * y * 1e-6F;  // a seventh of a unit
  EXPECT_THAT(session.get(small), IsNear(std::vector(4000, 2.25e-6), 0x1p-15));
  EXPECT_THAT(session.get(sum(small + 0)), IsNear({9e-3}, 2.5e-3));
}

TEST_P(Reuse, OneHotMarksEachLabel) {
  for (const std::int64_t classes : {1, 2, 33, 100}) {
    const std::vector<std::int64_t> labels{0, classes / 2, classes - 1};
    std::vector<bool> marks(3 * classes);
    for (std::int64_t i = 0; i < 3; ++i) marks[i * classes + labels[i]] = true;
    EXPECT_EQ(session.get(one_hot(session.share(Array({3}, labels)), classes)).to_vector<bool>(),
              marks);
  }
}

class Savings : public Reuse {};
INSTANTIATE_TEST_SUITE_P(Beaver, Savings, ::testing::Values(Settings{.guard = false}));

TEST_P(Savings, ATransposeHasTheMaskOfItsSource) {
  const Tensor w = share({64, 64}, 1), x = share({1, 64}, 2);
  EXPECT_GT(bytes_of({matmul(x, transpose(w))}), 2 * 8 * 64 * 64);
  EXPECT_LT(bytes_of({matmul(x, w)}), 1000);
}

TEST_P(Savings, BothKindsOfSoftmaxHaveOneSetOfExponentials) {
  const Tensor x = share({8, 200}, 1);
  const std::int64_t first = bytes_of({log_softmax(x)});
  const Tensor p = softmax(x);
  EXPECT_LT(bytes_of({p}), first / 4);
  EXPECT_THAT(session.get(p), IsNear(session.get(softmax(x + 0)).to_vector<double>(), 1e-4));
  EXPECT_THAT(session.get(sum(softmax(x, 0), {0})), IsNear(std::vector(200, 1.0)));
}

TEST(SavedIntegers, MayExceedTheirTypeUnderTheGuard) {
  Session session = Session::local();
  const Tensor x = session.share(Array({1}, std::vector<std::int8_t>{100}));
  session.save("large", {{"x", x * x}});
  EXPECT_THAT(session.get(astype(relu(session.load("large").at("x")), DType::int64)),
              IsNear({10'000}));
}

TEST(SessionOf, FindsATensorsSessionWhileItLasts) {
  std::optional<Session> session = Session::local({.frac_bits = 12});
  const Tensor x = session->share(vector_of({1})) + 1;
  EXPECT_EQ(Session::of(x)->settings().frac_bits, 12);
  EXPECT_FALSE(Session::of(constant(vector_of({1}))).has_value());
  session.reset();
  EXPECT_THAT([&] { Session::of(x); }, IsRefused("has ended"));
}

}  // namespace
}  // namespace tercet::testing
