#include "runtime/dry_run.h"

#include <gmock/gmock.h>

#include "tercet/operations.h"
#include "tercet/session.h"

namespace tercet::testing {
namespace {

Plan network() {
  PlanBuilder builder;
  const Tensor x = builder.input("x", DType::float32, {Dim::batch(), 1, 8, 8}, "bob");
  const Tensor w = builder.input("w", DType::float32, {3, 1, 3, 3}, "alice");
  const Tensor maps = max_pool(relu(conv(x, w) + 0.5), {3, 3});
  const Tensor scores = mean(maps * maps, {2, 3}) * 0.3;
  builder.output("scores", scores, {"alice", "bob"});
  builder.output("best", argmax(scores, 1), {"bob"});
  return builder.build();
}

class DryRun : public ::testing::TestWithParam<Settings> {};

TEST_P(DryRun, CountsExactlyWhatARealRunDoes) {
  constexpr std::int64_t batch = 90;
  Session real = Session::local(GetParam());
  real.run(network(), {{"x", Array({batch, 1, 8, 8}, std::vector(batch * 64, 0.5))},
                       {"w", Array({3, 1, 3, 3}, std::vector(27, 0.25))}});
  const Statistics measured = real.statistics();
  const runtime::DryRun dry =
      dry_run(runtime::Roster::with_default_names(GetParam()), network(), batch);
  for (const auto phase : {&Statistics::input, &Statistics::compute, &Statistics::output}) {
    EXPECT_EQ((dry.statistics.*phase).rounds, (measured.*phase).rounds);
    EXPECT_EQ((dry.statistics.*phase).bytes_sent, (measured.*phase).bytes_sent);
  }

  std::int64_t rounds = 0, bytes = 0, provided = 0, dealt = 0;
  for (const runtime::StepCost& step : dry.steps) {
    rounds += step.rounds;
    bytes += step.bytes;
    provided += step.provider_bytes;
  }
  for (const auto& [role, sent] : measured.compute.bytes_sent) bytes -= sent;
  for (const auto& records : dry.dealt) {
    for (const provider::Envelope& record : records)
      dealt += net::header_size + static_cast<std::int64_t>(record.size);
  }
  EXPECT_GE(rounds, measured.compute.rounds);  // the guard's tests take no rounds of their own
  EXPECT_TRUE(GetParam().guard || rounds == measured.compute.rounds);
  EXPECT_EQ(bytes, 0);
  const auto from_provider = [](const PhaseCost& phase) {
    return phase.bytes_sent.contains("provider") ? phase.bytes_sent.at("provider") : 0;
  };
  EXPECT_EQ(provided, from_provider(measured.compute));
  // The output phase has the products with the verdict, and empty messages that end the run.
  const std::int64_t empty = std::ssize(dry.dealt) * net::header_size;
  EXPECT_THAT(provided + from_provider(measured.output) - dealt,
              ::testing::AnyOf(0, empty, 2 * empty));
}

INSTANTIATE_TEST_SUITE_P(
    , DryRun,
    ::testing::Values(Settings{}, Settings{.guard = false}, Settings{.range = ValueRange::wide},
                      Settings{.protocol = "plain"},
                      Settings{.holders = 4, .rounding = Rounding::exact},
                      Settings{.modulus = "2^127-1"}, Settings{.protocol = "snn"},
                      Settings{.protocol = "fss", .ring_bits = 32, .frac_bits = 8},
                      Settings{.protocol = "replicated"},
                      Settings{
                          .protocol = "replicated", .ring_bits = 128, .rounding = Rounding::exact}),
    [](const auto& test) { return test.param.protocol + "_" + std::to_string(test.index); });

}  // namespace
}  // namespace tercet::testing
