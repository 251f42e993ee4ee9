#include "tercet/session.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/errors.h"
#include "tercet/operations.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;

Array filled(const Shape& shape, double value) {
  return {shape, std::vector<double>(shape[0] * shape[1], value)};
}

TEST(Session, RefusesSettingsThatDoNotGoTogether) {
  const auto with = [](const Settings& settings) { return [=] { Session::local(settings); }; };
  EXPECT_THAT(with({.protocol = "magic"}),
              IsRefused("no protocol \"magic\". These go together:\n  beaver"));
  EXPECT_THAT(with({.holders = 1}), IsRefused("one holder alone"));
  EXPECT_THAT(with({.ring_bits = 7}), IsRefused("beaver does not run in the 7-bit ring"));
  EXPECT_THAT(with({.protocol = "fss", .holders = 3}),
              IsRefused("fss does not run with 3 holders"));
  EXPECT_THAT(with({.protocol = "falcon", .holders = 2}), IsRefused("replicated  3 holders;"));
  EXPECT_THAT(with({.protocol = "snn", .ring_bits = 257}), IsRefused("rings of 8 to 256 bits"));
  EXPECT_THAT(with({.protocol = "fss", .modulus = "97"}), IsRefused("or any modulus"));
  EXPECT_THAT(with({.ring_bits = 32, .modulus = "97"}), IsRefused("not both"));
  EXPECT_THAT(with({.frac_bits = -2}), IsRefused("--frac-bits 16"));
}

TEST(Session, GoesOnAfterARefusal) {
  Session session = Session::local({.frac_bits = 32, .range = ValueRange::network});
  EXPECT_THAT([&] { session.share(filled({1, 2}, NAN)); }, IsRefused("[0, 0] is NaN"));
  EXPECT_THAT([&] { session.share(filled({1, 2}, 1), "provider"); }, IsRefused("never see data"));
  const Tensor x = session.share(filled({1, 2}, 1.5));
  EXPECT_THAT([&] { session.reveal(x * x); }, IsRefused("--frac-bits"));
  EXPECT_THAT([&] { session.reveal(x + 1e30); }, IsRefused("public constant is out of range"));
  EXPECT_THAT([&] { Session::local().reveal(x); }, IsRefused("another session"));
  EXPECT_THAT(session.reveal(x + x).to_vector<double>(), ElementsAre(3, 3));
}

TEST(Session, ASmallModulusHasExactIntegersAndNamesTheSizeThatTheRestNeeds) {
  Session session = Session::local({.modulus = "97"});
  const Tensor n = session.share(Array({3}, std::vector{48, -48, 10}));
  EXPECT_THAT(session.reveal(n * n + sum(n) * 3).to_vector<int>(), ElementsAre(6, 6, 33));
  EXPECT_THAT([&] { session.reveal(relu(n)); }, IsRefused("--modulus above 2^49"));
  EXPECT_THAT([&] { session.reveal(argmax(n, 0)); }, IsRefused("--modulus above 2^49"));
  EXPECT_THAT([&] { session.share(filled({1, 1}, 0.5)); }, IsRefused("--modulus above 2^76"));

  Session enough = Session::local({.modulus = "2^76+15", .guard = false});
  const Tensor x = enough.share(filled({1, 1}, -1.25));
  EXPECT_THAT(enough.reveal(relu(x * x)).to_vector<double>(), ElementsAre(1.5625));
}

TEST(Session, OnlyAPlanWithoutComparisonsTakesIntegersOfTheWholeRing) {
  const auto run = [](bool compares) {
    PlanBuilder builder;
    const Tensor n = builder.input("n", DType::int64, {1}, "bob");
    builder.output("y", compares ? relu(n) : n * n, {"bob"});
    return Session::local({.ring_bits = 8, .guard = false})
        .run(builder.build(), {{"n", Array({1}, std::vector{127})}});
  };
  EXPECT_THAT(run(false).at("y").to_vector<int>(), ElementsAre(1));
  EXPECT_THAT([&] { run(true); }, IsRefused("below 2^6"));
}

TEST(Session, PlainReportsAnOverflow) {
  Session session = Session::local({.protocol = "plain", .guard = false});
  const Tensor x = session.share(filled({1, 1}, 70000));
  EXPECT_THAT([&] { session.reveal(x * (x + 1)); }, Fails(Failure::range, "out of the range"));
  EXPECT_THAT([&] { session.reveal(x); }, Fails(Failure::other, "earlier error"));
}

TEST(Session, ExactRoundingGivesTheSameBitsUnderEveryProtocol) {
  std::vector<double> values(300);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(i * i);
  const auto under = [&](const std::string& protocol) {
    Session session = Session::local({.protocol = protocol, .rounding = Rounding::exact});
    const Tensor x = session.share(Array({20, 15}, values));
    return session.reveal(mean(relu(matmul(x, transpose(x))) * 0.3, {1})).to_vector<double>();
  };
  for (const char* protocol : {"beaver", "snn", "fss", "replicated"}) {
    EXPECT_EQ(under(protocol), under("plain")) << protocol;
  }
}

TEST(Session, ComputesATensorOnce) {
  Session session = Session::local({.guard = false});
  const Tensor x = session.share(filled({1, 1000}, 0.3));
  const Tensor square = x * x;
  const Array doubled = session.reveal(square + square);
  const Array first = session.reveal(square);
  const std::int64_t rounds = session.statistics().compute.rounds;
  EXPECT_EQ(session.reveal(square).to_vector<double>(), first.to_vector<double>());
  EXPECT_EQ(session.statistics().compute.rounds, rounds);
  EXPECT_EQ(rounds, 2);  // one product and one truncation
  EXPECT_NEAR(doubled.to_vector<double>()[0], 0.18, 1e-4);
}

TEST(Session, SendsWeightsOnceForManyQueries) {
  Session session = Session::local();
  const Tensor w = session.share(filled({100, 100}, 0.5), "alice");
  const auto query = [&] {
    const std::int64_t before = session.statistics().compute.bytes_sent["alice"];
    EXPECT_EQ(session.reveal(matmul(session.share(filled({1, 100}, 2)), w)).to_vector<double>()[7],
              100);
    return session.statistics().compute.bytes_sent["alice"] - before;
  };
  EXPECT_GT(query(), 320'000);  // in float64 they are lifted to 256 bits
  EXPECT_LT(query(), 4'000);
}

class Job : public ::testing::Test {
 protected:
  static Plan layer(const std::string& recipient = "bob") {
    PlanBuilder builder;
    const Tensor x = builder.input("x", DType::float32, {Dim::batch(), 16}, "bob");
    const Tensor w = builder.input("w", DType::float32, {1, 4}, "alice");
    const Tensor n = builder.input("n", DType::int8, {Dim::batch(), 1}, "alice");
    const Tensor maps = conv(reshape(x, {-1, 1, 4, 4}), reshape(w, {4, 1, 1, 1}));
    builder.output("y", reshape(max_pool(relu(maps), {2, 2}, {{.strides = {2, 2}}}), {-1, 16}) + n,
                   {recipient});
    return builder.build();
  }

  auto running(const std::string& name, const Array& value) {
    inputs[name] = value;
    return [this] { session.run(layer(), inputs); };
  }

  Session session = Session::local();
  NamedArrays inputs{
      {"x", filled({64, 16}, 2)}, {"w", filled({1, 4}, 0.75)}, {"n", filled({64, 1}, 1)}};
};

TEST_F(Job, PoolsBeforeItTruncatesAndComparesWithZero) {
  session = Session::local({.guard = false});
  EXPECT_EQ(session.run(layer(), inputs).at("y").to_vector<double>(), std::vector(1024, 2.5));
  const Statistics statistics = session.statistics();
  EXPECT_EQ(statistics.compute.rounds, 1 + 4 + 4 + 4);
  std::int64_t bytes = 0;
  for (const auto& [role, sent] : statistics.compute.bytes_sent) bytes += sent;
  // For each output: a pixel, four products, three comparisons, and one fused with its truncation.
  EXPECT_NEAR(bytes, 1024 * (64 + 4 * 64 + 3 * 652 + 493) / 8.0, 2000);
  EXPECT_EQ(statistics.output.rounds, 1);
}

TEST_F(Job, RefusesInputsThatDoNotSuitThePlan) {
  EXPECT_THAT([&] { session.run(layer("provider"), inputs); }, IsRefused("never see data"));
  EXPECT_THAT(running("n", filled({64, 1}, 0.5)), IsRefused("input \"n\" must have the type int8"));
  EXPECT_THAT(running("n", filled({63, 1}, 1)), IsRefused("batches of 63 and 64"));
  EXPECT_THAT(running("w", filled({4, 1}, 1)), IsRefused("[4, 1], but it must be [1, 4]"));
  inputs.erase("w");
  EXPECT_THAT([&] { session.run(layer(), inputs); },
              IsRefused("\"w\" belongs to alice, and was not given"));
  EXPECT_THAT(running("z", filled({1, 1}, 1)), IsRefused("no input \"z\""));
}

TEST_F(Job, TakesAnEmptyBatch) {
  inputs["x"] = filled({0, 16}, 0);
  inputs["n"] = filled({0, 1}, 0);
  EXPECT_EQ(session.run(layer(), inputs).at("y").shape(), (Shape{0, 16}));
}

}  // namespace
}  // namespace tercet::testing
