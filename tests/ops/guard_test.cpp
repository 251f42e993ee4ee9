#include <fmt/format.h>

#include <functional>
#include <memory>
#include <optional>

#include "ring/encoding.h"
#include "runtime/job.h"
#include "runtime/local_roles.h"
#include "support/errors.h"
#include "support/on_shares.h"
#include "tercet/checks.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;

auto Objects() { return Fails(Failure::range, "the guard found"); }

class Guard : public OnShares {
 protected:
  /// The same numbers, but no longer an input that its owner could check alone.
  Tensor computed(const Shape& shape, const Numbers& values) { return share(shape, values) + 0.0; }
  Tensor computed(const Numbers& values) { return computed({std::ssize(values)}, values); }
  auto revealing(const Tensor& x) {
    return [this, x] { reveal(x); };
  }
};

TEST_P(Guard, FactorsPassBelowTheirBoundAndNotFromThreeTimesIt) {
  const Numbers within{4096 - unit, -4096, 0.5}, beyond{1, 3 * 4096, 1};
  EXPECT_THAT(reveal(share(within) * computed({1, -4096, 3})),
              ElementsAre(4096 - unit, 0x1p24, 1.5));
  EXPECT_THAT(revealing(share(beyond) * share(within)), Objects());
  EXPECT_THAT(revealing(share(within) * computed(beyond)), Objects());
  EXPECT_THAT(revealing(computed({-3 * 4096 - unit}) * computed({1})), Objects());
}

TEST_P(Guard, AReluOrAPoolIsRightOrStops) {
  const auto pooled = [](const Tensor& x) {
    return max_pool(reshape(x, {1, 1, 4}), {2}, {.window = {.strides = {2}}});
  };
  const Tensor ones = computed({1, 1, 1, 1}), x = computed({4095, -4096, -unit, -7});
  for (const Tensor& value : {x, x * ones}) {
    EXPECT_THAT(reveal(relu(value + 0.0)), ElementsAre(4095, 0, 0, 0));
    EXPECT_THAT(reveal(pooled(value + 0.0)), ElementsAre(4095, -unit));
  }
  EXPECT_THAT(reveal(pooled(x * ones)), ElementsAre(4095, -unit));
  for (const double large : {65536.0, -1e9}) {  // the low bits of the first are those of 0
    EXPECT_THAT(revealing(relu(computed({1, large, 1, 1}))), Objects());
    EXPECT_THAT(revealing(pooled(computed({1, large, 1, 1}))), Objects());
  }
  EXPECT_THAT(revealing(relu(computed({256}) * computed({256}))), Objects());
}

TEST_P(Guard, FailuresOnTwoPathsDoNotCancel) {
  const Tensor x = computed({70000}), p = computed({1});
  EXPECT_THAT(revealing((p - x) * (x - p)), Objects());
  const Tensor bad = x * x;
  session.compute({bad});
  EXPECT_THAT(revealing(bad - bad), Objects());
}

TEST_P(Guard, ATestThatIsNotRepeatedStillCounts) {
  const Tensor small = computed({3}), good = computed({5}), bad = computed({70000});
  session.compute({small, good, bad});
  for (int repeat = 0; repeat < 2; ++repeat) {
    EXPECT_THAT(reveal(small * good), ElementsAre(15));
    EXPECT_THAT(revealing(small * bad), Objects());
  }
}

TEST_P(Guard, AProductThatWrapsBackIntoRangeIsCaught) {
  EXPECT_THAT(revealing(computed({70000}) * computed({70001})), Objects());
  EXPECT_THAT(revealing(share_wholes({1L << 32}) * share_wholes({1L << 32})), Objects());
}

TEST_P(Guard, OneElementAmongManyIsFound) {
  Numbers values(40000, 3);
  EXPECT_EQ(reveal(max(computed(values) * computed(values)))[0], 9);
  for (const double outlier : {16384.0, -1e12}) {
    values[31415] = outlier;
    EXPECT_THAT(revealing(max(computed(values) * computed({1}))), Objects());
  }
}

TEST_P(Guard, SumsOfProductsAreBoundedByNormsOrByAnOwnersSums) {
  constexpr std::int64_t terms = 1024;
  Numbers peaked(2 * terms, 1), flat(2 * terms, 1);
  peaked[terms + 5] = 4000;
  std::fill(flat.begin() + terms, flat.end(), 600);  // a norm of 19200
  const auto own = [&](const Numbers& x) { return share({2, terms}, x); };
  const auto unknown = [&](const Numbers& x) { return computed({2, terms}, x); };
  const auto image = [](const Tensor& x) { return reshape(x, {2, 16, 8, 8}); };
  for (const Tensor& right : {own(peaked), unknown(peaked)}) {
    EXPECT_EQ(reveal(matmul(unknown(peaked), transpose(right)))[3], 16e6 + terms - 1);
    EXPECT_EQ(reveal(conv(image(own(peaked)), image(right)))[3], 16e6 + terms - 1);
  }
  for (const Tensor& large : {own(flat), unknown(flat)}) {
    EXPECT_THAT(revealing(matmul(large, transpose(unknown(peaked)))), Objects());
    EXPECT_THAT(revealing(matmul(unknown(peaked), transpose(large))), Objects());
    EXPECT_THAT(revealing(conv(image(large), image(unknown(peaked)))), Objects());
    EXPECT_THAT(revealing(conv(image(unknown(peaked)), image(large))), Objects());
  }
  // Weights whose sizes sum to little leave the other factor its whole bound, if their owner is
  // trusted to say so.
  const Tensor by_sums = matmul(unknown(flat), transpose(own(peaked)));
  if (protocols::protocol_named(GetParam().protocol).catches_cheating) {
    EXPECT_THAT(revealing(by_sums), Objects());
  } else {
    EXPECT_EQ(reveal(by_sums)[2], 600 * terms);
  }
}

TEST_P(Guard, ANormPassesBelow16000AndFailsAbove16384) {
  for (const std::int64_t terms : {65, 512, 784, 5000}) {
    const auto with_norm = [&](double norm) {
      Numbers x(terms);
      for (std::int64_t i = 0; i < terms; ++i)
        x[i] = on_grid((i % 2 == 0 ? norm : -norm) / std::sqrt(terms));
      return computed({1, terms}, x);
    };
    const Tensor most = with_norm(15999.9), beyond = with_norm(16385);
    EXPECT_NEAR(reveal(matmul(most, transpose(most)))[0], 15999.9 * 15999.9, 100);
    EXPECT_THAT(revealing(matmul(beyond, transpose(most))), Objects());
    EXPECT_THAT(revealing(matmul(most, reshape(beyond, {terms, 1}))), Objects());
  }
}

TEST_P(Guard, AColumnsBoundsAreCheckedIfItsOwnerMayCheat) {
  const auto bounded = [&](const Wholes& x) {
    return requiring_bounds(share_wholes(x), share({3}, std::vector{true, true, false}), 18, 120);
  };
  EXPECT_EQ(wholes(bounded({18, 120, 0})), (Wholes{18, 120, 0}));
  for (const Wholes& wild : {Wholes{17, 120, 0}, {18, 121, 0}, {0, 50, 0}, {18, 120, 50}}) {
    if (protocols::protocol_named(GetParam().protocol).catches_cheating) {
      EXPECT_THAT(revealing(bounded(wild)), Objects());
    } else {
      EXPECT_EQ(wholes(bounded(wild)), wild);
    }
  }
}

TEST_P(Guard, EveryDomainIsChecked) {
  const Tensor good = share({2, 0.5}), zero = share({2, 0}), negative = share({2, -0.5});
  const Tensor indices = share_wholes({-2, 1});
  const Tensor all = log(good) + sqrt(zero) + rsqrt(good) + reciprocal(negative) + zero / negative +
                     pow(negative, zero) + exp(good) + take(good, indices) +
                     trunc_divide(indices, indices);
  EXPECT_NEAR(reveal(all)[0], std::log(2) + 1.5 * std::sqrt(2) + 8.5 + std::exp(2), 1e-3);
  for (const Tensor& bad : {log(zero),
                            log(negative),
                            sqrt(negative),
                            rsqrt(zero),
                            reciprocal(zero),
                            divide_by_root(good, zero),
                            divide_by_root(good, negative),
                            good / zero,
                            divide(zero, zero),
                            share({1e13}) / share({0.01}),
                            pow(negative, good),
                            pow(zero, negative),
                            pow(share({100}), share({7})),
                            exp(share({32})),
                            take(good, share_wholes({2})),
                            take(good, share_wholes({-3})),
                            one_hot(share_wholes({-1}), 3),
                            one_hot(share_wholes({3}), 3),
                            trunc_divide(indices, share_wholes({0})),
                            cast(indices, DType::uint64)}) {
    EXPECT_THAT(revealing(bad), Objects());
  }
}

TEST_P(Guard, AFailedRunLeavesNothingProvedOrStored) {
  const Tensor x = computed({70000});
  EXPECT_THAT(reveal(x), ElementsAre(70000));
  const Tensor square = x * x;
  EXPECT_THAT(revealing(square + 1), Objects());
  EXPECT_THAT(revealing(square), Objects());
  EXPECT_THAT(revealing(x * x), Objects());
  EXPECT_THAT(reveal(x + 1), ElementsAre(70001));
}

/// What a role received, and how its run ended.
struct View {
  std::vector<std::size_t> sizes;
  bool stopped = false;
  NamedArrays outputs;
};

/// Bob brings `x`.
std::vector<View> views_of_a_run(const Settings& settings, const Plan& plan, const Numbers& x) {
  runtime::LocalRoles roles(runtime::Roster::with_default_names(settings));
  std::vector<View> views(roles.size());
  roles.run([&](RoleId role) {
    View& view = views[role.index];
    roles.mesh(role).observe(
        [&](RoleId, std::span<const std::byte> bytes) { view.sizes.push_back(bytes.size()); });
    NamedArrays inputs;
    if (role.index == 1) inputs["x"] = Array({2}, x);
    try {
      view.outputs = runtime::Job(roles.roster(), role, plan, inputs)
                         .run(roles.protocol(role), roles.mesh(role), {})
                         .outputs;
    } catch (const Error& error) {
      EXPECT_EQ(error.failure(), Failure::range) << error.what();
      view.stopped = true;
    }
  });
  return views;
}

TEST_P(Guard, OnlyARecipientLearnsItsBitAndTheTrafficDoesNotShowIt) {
  PlanBuilder builder;
  const Tensor x = builder.input("x", DType::float64, {2}, "bob");
  builder.output("y", log(x * x), {"bob"});
  const std::vector<View> passing = views_of_a_run(GetParam(), builder.build(), {1, 2});
  const std::vector<View> failing = views_of_a_run(GetParam(), builder.build(), {1, 1e6});
  for (std::size_t role = 0; role < passing.size(); ++role) {
    EXPECT_FALSE(passing[role].stopped);
    EXPECT_EQ(failing[role].stopped, role == 1);
    EXPECT_EQ(failing[role].sizes, passing[role].sizes);
  }
}

TEST_P(Guard, ARecipientLearnsOnlyOfTheChecksBehindItsOwnOutputs) {
  PlanBuilder builder;
  const Tensor x = builder.input("x", DType::float64, {2}, "bob") + 0.0;
  // Bob's product checks all of x first. Alice's must check for itself, and only its first number.
  builder.output("squares", x * x, {"bob"});
  const Tensor first = x * constant(Array({2}, Wholes{1, 0}));
  builder.output("square", first * first, {"alice"});
  builder.output("both", x, {"alice", "bob"});
  const auto views = [&](const Numbers& values) {
    return views_of_a_run(GetParam(), builder.build(), values);
  };
  const std::vector<View> good = views({3, 2}), bad_for_bob = views({3, 1e6}),
                          bad = views({1e6, 2});
  EXPECT_THAT(good[1].outputs.at("squares").to_vector<double>(), ElementsAre(9, 4));
  EXPECT_THAT(good[1].outputs.at("both").to_vector<double>(), ElementsAre(3, 2));
  EXPECT_TRUE(bad_for_bob[1].stopped);
  EXPECT_THAT(bad_for_bob[0].outputs.at("square").to_vector<double>(), ElementsAre(9, 0));
  EXPECT_THAT(bad_for_bob[0].outputs.at("both").to_vector<double>(), ElementsAre(3, 1e6));
  EXPECT_EQ(bad_for_bob[0].sizes, good[0].sizes);
  EXPECT_TRUE(bad[0].stopped && bad[1].stopped);
}

TEST_P(Guard, ARecipientDoesNotRelyOnACheckThatWasMadeForAnother) {
  PlanBuilder builder;
  const Tensor x = builder.input("x", DType::float64, {2}, "bob") + 0.0;
  builder.output("for bob", x * x, {"bob"});
  builder.output("for alice", x * (x * 0.0 + 1.0), {"alice"});
  const std::vector<View> views = views_of_a_run(GetParam(), builder.build(), {1, 1e9});
  EXPECT_TRUE(views[0].stopped && views[1].stopped);
}

/// Keeps what is opened to this role, and passes everything on.
class Eavesdropper final : public protocols::Protocol {
 public:
  explicit Eavesdropper(Protocol& real) : Protocol(real.ring()), real_(real) {}

  std::vector<ops::Share> input(std::span<const protocols::Input> x) override {
    return real_.input(x);
  }
  ops::Share constant(const ring::RingTensor& x) override { return real_.constant(x); }
  std::vector<ops::Share> multiply(std::span<const protocols::Product> x) override {
    return real_.multiply(x);
  }
  ops::Share truncate(const ops::Share& x, int bits, Rounding rounding) override {
    return real_.truncate(x, bits, rounding);
  }
  ops::Share resize(const ops::Share& x, Protocol& target, int dropped) override {
    return real_.resize(x, target, dropped);
  }
  protocols::Tag test_width(const ops::Share& x, int width) override {
    return real_.test_width(x, width);
  }
  protocols::Tag test_bits(const ops::Share& bits) override { return real_.test_bits(bits); }
  protocols::Tag merge(const protocols::Tag& x, const protocols::Tag& y) override {
    return real_.merge(x, y);
  }
  ops::Share verdicts(std::span<const protocols::Tag> tags) override {
    return real_.verdicts(tags);
  }
  protocols::Sign sign(const ops::Share& x, int width) override { return real_.sign(x, width); }
  ops::Share to_integer(const protocols::Sign& sign) override { return real_.to_integer(sign); }
  std::vector<ops::Share> select(const protocols::Sign& sign,
                                 std::span<const ops::Share> x) override {
    return real_.select(sign, x);
  }
  std::vector<ring::RingTensor> reveal(std::span<const protocols::Output> outputs) override {
    std::vector<ring::RingTensor> values = real_.reveal(outputs);
    for (const ring::RingTensor& x : values) {
      if (x.is_blank()) continue;
      for (const double number : decode(x, 0, DType::float64, "a value").to_vector<double>())
        opened.push_back(number);
    }
    return values;
  }

  Numbers opened;

 protected:
  std::unique_ptr<Protocol> copy_in(const ring::Ring& ring) override {
    return std::make_unique<Eavesdropper>(real_.in(ring));
  }

 private:
  Protocol& real_;
};

TEST_P(Guard, OpensABitAndNotACountAndThenOnlyZerosAndOnlyToTheRecipient) {
  PlanBuilder builder;
  builder.output("y", cast(builder.input("x", DType::int64, {3}, "bob") + 0, DType::uint64),
                 {"bob"});
  const Plan plan = builder.build();
  runtime::LocalRoles roles(runtime::Roster::with_default_names(GetParam()));
  roles.run([&](RoleId role) {
    Eavesdropper protocol(roles.protocol(role));
    NamedArrays inputs;
    if (role.index == 1) inputs["x"] = Array({3}, Wholes{-1, -2, -3});
    const auto run = [&] {
      runtime::Job(roles.roster(), role, plan, inputs).run(protocol, roles.mesh(role), {});
    };
    if (role.index == 1) {
      EXPECT_THROW(run(), Error);
    } else {
      run();
    }
    EXPECT_EQ(protocol.opened, role.index == 1 ? Numbers(4, 0) : Numbers());
  });
}

std::vector<Settings> every_protocol_in(ValueRange range) {
  std::vector<Settings> all = every_protocol({.range = range});
  all.back() = {.holders = 3, .range = range};  // in place of `plain`
  return all;
}

INSTANTIATE_TEST_SUITE_P(, Guard, ::testing::ValuesIn(every_protocol_in(ValueRange::network)),
                         name_of_settings);

using WideGuard = Guard;

TEST_P(WideGuard, AProductPassesWheneverItFits) {
  EXPECT_THAT(reveal(computed({1e20, -3e12}) * computed({0x1p-20, 1e12})),
              ElementsAre(1e20 * 0x1p-20, -3e24));
  EXPECT_THAT(wholes(share_wholes({1L << 61, -3}) * share_wholes({3, 1L << 61})),
              ElementsAre(3L << 61, -(3L << 61)));
  EXPECT_THAT(reveal(matmul(computed({1, 2}, {1e15, -1e15}), share({2, 1}, Numbers{1e6 + 2, 1e6}))),
              ElementsAre(2e15));
  EXPECT_THAT(revealing(computed({1e15}) * computed({1e15})), Objects());
  EXPECT_THAT(revealing(computed({0x1p48}) * computed({0x1p48})), Objects());  // it wraps to 0
}

TEST_P(WideGuard, StatisticsAreRightThoughTheirSquaresDoNotFit) {
  for (const double size : {0x1p-20, 1.0, 0x1p60}) {
    const Tensor x = computed({3 * size, -4 * size}), y = computed({size, 7 * size});
    EXPECT_NEAR(reveal(sqrt(sum(x * x)))[0], 5 * size, 2 * unit + 1e-12 * size);
    EXPECT_NEAR(reveal(sqrt(variance(y)))[0], 3 * size, 2 * unit + 1e-12 * size);
    EXPECT_NEAR(reveal(sum(x * y) / sum(y))[0], -3.125 * size, 3 * unit + 1e-12 * size);
  }
}

TEST_P(WideGuard, TheTrafficDoesNotShowAnOverflow) {
  PlanBuilder builder;
  const Tensor x = builder.input("x", DType::float64, {2}, "bob") + 0.0;
  builder.output("y", relu(x * x), {"bob"});
  const std::vector<View> passing = views_of_a_run(GetParam(), builder.build(), {1, 1e12});
  const std::vector<View> failing = views_of_a_run(GetParam(), builder.build(), {1, 1e20});
  for (std::size_t role = 0; role < passing.size(); ++role) {
    EXPECT_FALSE(passing[role].stopped);
    EXPECT_EQ(failing[role].stopped, role == 1);
    EXPECT_EQ(failing[role].sizes, passing[role].sizes);
  }
}

INSTANTIATE_TEST_SUITE_P(, WideGuard, ::testing::ValuesIn(every_protocol_in(ValueRange::wide)),
                         name_of_settings);

/// A few operations, chosen by `seed`, on numbers whose sizes are near one limit or another.
Tensor random_program(Session& session, unsigned seed, const Settings& settings) {
  std::mt19937_64 random(seed);
  const int size_bits = settings.ring_bits - 2, f = settings.frac_bits;
  const auto numbers = [&] {
    const std::array exponents{1, 3, size_bits / 2 - f, size_bits - 2 * f, size_bits - f};
    const int exponent = exponents.at(random() % exponents.size()) - static_cast<int>(random() % 4);
    Numbers values(16);
    const double low = random() % 2 == 0 ? -0.999 : 0.5;
    for (double& x : values)
      x = std::ldexp(std::uniform_real_distribution(low, 0.999)(random), exponent);
    return Array({4, 4}, values);
  };
  std::vector<Tensor> pool{session.share(numbers()), session.share(numbers(), "alice")};
  for (int step = 0; step < 3; ++step) {
    const Tensor x = pool.back(), y = pool[random() % pool.size()];
    const std::vector<std::function<Tensor()>> choices{
        [&] { return x + y; },
        [&] { return x - y; },
        [&] { return x * y; },
        [&] { return matmul(x, y); },
        [&] { return matmul(x, constant(numbers())); },
        [&] { return matmul(transpose(x), transpose(y)); },
        [&] { return x * y * std::ldexp(1, f); },
        [&] { return x * y * 1e-3F; },
        [&] { return x * 7; },
        [&] { return x * 5.3; },
        [&] { return x * 0.3; },
        [&] { return relu(x); },
        [&] { return abs(x); },
        [&] { return maximum(x, y); },
        [&] { return where(less(x, y), x, y); },
        [&] { return cumsum(x, 0); },
        [&] { return x + sum(y, {1}); },
        [&] { return x - mean(y, {0}); },
        [&] { return floor(x); },
        [&] { return astype(cast(x, DType::int64) * cast(y, DType::int16), DType::float64); },
        [&] {
          return astype(trunc_divide(cast(x, DType::int64), cast(y, DType::int64)), DType::float64);
        },
        [&] { return sort(x); },
        [&] { return take(x, argmin(y, 0)); },
        [&] { return x / y; },
        [&] { return reciprocal(x); },
        [&] { return sqrt(x); },
        [&] { return rsqrt(x); },
        [&] { return pow(x, y); },
        [&] { return exp(x); },
        [&] { return log(x); },
        [&] { return sin(x); },
        [&] { return gelu(x); },
        [&] { return tanh(x); },
        [&] { return softmax(x); },
        [&] { return log_softmax(x); },
        [&] { return layer_norm(x); }};
    pool.push_back(choices[random() % choices.size()]());
  }
  return pool.back();
}

/// Nothing if the run stops. Exact rounding makes the others comparable bit for bit.
std::optional<Numbers> outcome_of(Settings settings, unsigned seed) {
  settings.rounding = Rounding::exact;
  Session session = Session::local(settings);
  try {
    return session.reveal(random_program(session, seed, settings)).to_vector<double>();
  } catch (const Error& error) {
    EXPECT_NE(error.failure(), Failure::other) << error.what();
    return std::nullopt;
  }
}

// `plain` computes in a ring that does not wrap, and stops at any value that is wider than the
// guard has claimed. Its tests are the strictest, so it also shows which programs must pass.
TEST(GuardSoundness, WhatItLetsThroughHasNotWrapped) {
  for (const Settings& guarded :
       {Settings{.ring_bits = 64, .frac_bits = 16, .range = ValueRange::network},
        Settings{.ring_bits = 41, .frac_bits = 8, .range = ValueRange::network},
        Settings{.ring_bits = 48, .frac_bits = 10, .range = ValueRange::wide}}) {
    int passed = 0, caught = 0;
    for (unsigned seed = 0; seed < 300; ++seed) {
      SCOPED_TRACE(fmt::format("seed {} in {} bits", seed, guarded.ring_bits));
      Settings clear = guarded;
      clear.protocol = "plain";
      const std::optional<Numbers> got = outcome_of(guarded, seed), sure = outcome_of(clear, seed);
      if (sure) {
        ++passed;
        ASSERT_EQ(got, sure);
      }
      if (guarded.range == ValueRange::wide) continue;
      clear.guard = false;
      const std::optional<Numbers> unwrapped = outcome_of(clear, seed);
      ASSERT_TRUE(unwrapped || !got);
      caught += unwrapped ? 0 : 1;
    }
    EXPECT_GT(passed, 50);
    EXPECT_TRUE(caught > 50 || guarded.range == ValueRange::wide);
  }
}

}  // namespace
}  // namespace tercet::testing
