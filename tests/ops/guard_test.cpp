#include <functional>
#include <optional>

#include "ring/encoding.h"
#include "runtime/job.h"
#include "runtime/local_roles.h"
#include "support/errors.h"
#include "support/on_shares.h"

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

TEST_P(Guard, FactorsPassBelowTheirBoundAndNotFromIt) {
  const Numbers within{16384 - unit, -16384, 0.5}, beyond{1, 16384, 1};
  EXPECT_THAT(reveal(share(within) * computed({1, -16384, 3})),
              ElementsAre(16384 - unit, 0x1p28, 1.5));
  EXPECT_THAT(revealing(share(beyond) * share(within)), Objects());
  EXPECT_THAT(revealing(share(within) * computed(beyond)), Objects());
  EXPECT_THAT(revealing(computed({-16384 - unit}) * computed({1})), Objects());
}

TEST_P(Guard, AProductThatWrapsBackIntoRangeIsCaught) {
  EXPECT_THAT(revealing(computed({70000}) * computed({70001})), Objects());
  EXPECT_THAT(revealing(share_wholes({1L << 32}) * share_wholes({1L << 32})), Objects());
}

TEST_P(Guard, OneElementAmongManyIsFound) {
  Numbers values(40000, 3);
  EXPECT_EQ(reveal(max(computed(values) * computed(values)))[0], 9);
  for (const double outlier : {16384.0, -1e13}) {
    values[31415] = outlier;
    EXPECT_THAT(revealing(max(computed(values) * computed({1}))), Objects());
  }
}

TEST_P(Guard, SumsOfProductsAreBoundedByNorms) {
  constexpr std::int64_t terms = 1024;
  Numbers peaked(2 * terms, 1), flat(2 * terms, 1);
  peaked[terms + 5] = 16000;
  std::fill(flat.begin() + terms, flat.end(), 600);  // a norm of 19200
  const std::vector<std::function<Tensor(const Numbers&)>> makers{[&](const Numbers& x) {
                                                                    return share({2, terms}, x);
                                                                  },
                                                                  [&](const Numbers& x) {
                                                                    return computed({2, terms}, x);
                                                                  }};
  for (const auto& make : makers) {
    const auto image = [&](const Numbers& x) { return reshape(make(x), {2, 16, 8, 8}); };
    EXPECT_EQ(reveal(matmul(make(peaked), transpose(make(peaked))))[3], 256e6 + terms - 1);
    EXPECT_EQ(reveal(conv(image(peaked), image(peaked)))[3], 256e6 + terms - 1);
    EXPECT_THAT(revealing(matmul(make(flat), transpose(make(peaked)))), Objects());
    EXPECT_THAT(revealing(matmul(make(peaked), transpose(make(flat)))), Objects());
    EXPECT_THAT(revealing(conv(image(flat), image(peaked))), Objects());
    EXPECT_THAT(revealing(conv(image(peaked), image(flat))), Objects());
  }
}

TEST_P(Guard, EveryDomainIsChecked) {
  const Tensor good = share({2, 0.5}), zero = share({2, 0}), negative = share({2, -0.5});
  const Tensor indices = share_wholes({-2, 1});
  const Tensor all = log(good) + sqrt(zero) + rsqrt(good) + reciprocal(negative) + zero / negative +
                     pow(negative, zero) + exp(good) + take(good, indices) +
                     trunc_divide(indices, indices);
  EXPECT_NEAR(reveal(all)[0], std::log(2) + 1.5 * std::sqrt(2) + 8.5 + std::exp(2), 1e-3);
  for (const Tensor& bad :
       {log(zero), log(negative), sqrt(negative), rsqrt(zero), reciprocal(zero), good / zero,
        divide(zero, zero), share({1e13}) / share({0.01}), pow(negative, good), pow(zero, negative),
        pow(share({100}), share({7})), exp(share({32})), take(good, share_wholes({2})),
        take(good, share_wholes({-3})), one_hot(share_wholes({-1}), 3),
        one_hot(share_wholes({3}), 3), trunc_divide(indices, share_wholes({0})),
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
  const std::vector<View> views = views_of_a_run(GetParam(), builder.build(), {1, 1e12});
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

INSTANTIATE_TEST_SUITE_P(, Guard,
                         ::testing::Values(Settings{.guard = true},
                                           Settings{.holders = 3, .guard = true},
                                           Settings{.protocol = "snn", .guard = true},
                                           Settings{.protocol = "fss", .guard = true},
                                           Settings{.protocol = "replicated", .guard = true}),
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
// guard has claimed.
TEST(GuardSoundness, WhatItLetsThroughHasNotWrapped) {
  for (const Settings& ring : {Settings{}, Settings{.ring_bits = 33, .frac_bits = 8}}) {
    int passed = 0, caught = 0;
    for (unsigned seed = 0; seed < 400; ++seed) {
      Settings guarded = ring, clear = ring;
      guarded.guard = true;
      clear.protocol = "plain";
      const std::optional<Numbers> got = outcome_of(guarded, seed);
      if (!got) {
        caught += outcome_of(clear, seed) ? 0 : 1;
        continue;
      }
      ++passed;
      clear.guard = true;
      ASSERT_EQ(got, outcome_of(clear, seed)) << "seed " << seed << " in " << ring.ring_bits;
    }
    EXPECT_GT(passed, 80);
    EXPECT_GT(caught, 80);
  }
}

}  // namespace
}  // namespace tercet::testing
