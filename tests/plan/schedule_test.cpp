// Instructions that do not depend on each other share their rounds, and nothing else changes.

#include <array>
#include <set>

#include "analysis/cost/forecast.h"
#include "plan/reference.h"
#include "runtime/dry_run.h"
#include "runtime/job.h"
#include "runtime/local_roles.h"
#include "support/on_shares.h"

namespace tercet::testing {
namespace {

Plan sigmoids(int count, std::int64_t size = 100) {
  PlanBuilder builder;
  for (int i = 0; i < count; ++i) {
    const std::string name = std::to_string(i);
    builder.output("y" + name, sigmoid(builder.input("x" + name, DType::float64, {size}, "bob")),
                   {"bob"});
  }
  return builder.build();
}

/// A wide graph whose values are read many times, by operators of unlike lengths.
Plan tangle(unsigned seed) {
  std::mt19937 choose(seed);
  PlanBuilder builder;
  std::vector<Tensor> values;
  for (const std::string owner : {"alice", "bob"})
    values.push_back(builder.input(owner, DType::float64, {4, 4}, owner));
  if (seed % 2 == 0) values.push_back(values[0] * values[1]);
  const auto any = [&] { return values[choose() % values.size()]; };
  for (int i = 0; i < 24; ++i) {
    const Tensor x = any(), y = any();
    const std::array choices{
        x * y,      0.25 * matmul(x, transpose(y)), relu(x),       maximum(x, y), tanh(x),
        softmax(x), 0.2 * log_softmax(x),           0.5 * (x - y), sort(x)};
    values.push_back(choices.at(choose() % choices.size()));
    builder.output(std::to_string(i), values.back(), {i % 3 == 0 ? "alice" : "bob"});
  }
  return builder.build();
}

class SharedRounds : public OnShares {
 protected:
  PhaseCost cost_of(const Plan& plan) const {
    return runtime::dry_run(runtime::Roster::with_default_names(GetParam()), plan, 1)
        .statistics.compute;
  }
};

TEST_P(SharedRounds, EightSigmoidsTakeThoseOfOne) {
  NamedArrays inputs;
  for (int i = 0; i < 8; ++i) inputs["x" + std::to_string(i)] = Array({100}, between(-8, 8, 98));
  const NamedArrays outputs = session.run(sigmoids(8), inputs);
  const PhaseCost one = cost_of(sigmoids(1)), eight = session.statistics().compute;
  EXPECT_EQ(eight.rounds, one.rounds);
  EXPECT_EQ(measure::total_bytes(eight), 8 * measure::total_bytes(one));
  for (int i = 0; i < 8; ++i) {
    const Numbers x = inputs.at("x" + std::to_string(i)).to_vector<double>();
    const Numbers y = outputs.at("y" + std::to_string(i)).to_vector<double>();
    for (std::size_t j = 0; j < x.size(); ++j)
      ASSERT_NEAR(y[j], 1 / (1 + std::exp(-x[j])), 1.5 * unit);
  }
}

TEST_P(SharedRounds, LargeInstructionsWaitTheirTurn) {
  EXPECT_EQ(cost_of(sigmoids(2, 600'000)).rounds > cost_of(sigmoids(1, 600'000)).rounds * 3 / 2,
            GetParam().protocol != "plain");
}

TEST_P(SharedRounds, CostNoMoreThanOneStepAtATime) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const runtime::DryRun run =
        runtime::dry_run(runtime::Roster::with_default_names(GetParam()), tangle(seed), 1);
    std::int64_t rounds = 0, bytes = 0;
    for (const runtime::StepCost& step : run.steps) {
      rounds += step.rounds;
      bytes += step.bytes;
    }
    EXPECT_LE(measure::total_bytes(run.statistics.compute), bytes) << seed;
    EXPECT_LE(run.statistics.compute.rounds, rounds * 3 / 4) << seed;
  }
}

// A mask that served two values, or two fibers, would show as two equal messages on zeros.
TEST_P(SharedRounds, EveryMessageHasAMaskOfItsOwn) {
  runtime::LocalRoles roles(runtime::Roster::with_default_names(GetParam()));
  std::vector<std::multiset<std::vector<std::byte>>> views(roles.size());
  NamedArrays zeros;
  for (int i = 0; i < 8; ++i) zeros["x" + std::to_string(i)] = Array({512}, Numbers(512));
  roles.run([&](RoleId role) {
    roles.mesh(role).observe([&, role](RoleId, std::span<const std::byte> bytes) {
      if (bytes.size() >= 16) views[role.index].emplace(bytes.begin(), bytes.end());
    });
    runtime::Job(roles.roster(), role, sigmoids(8, 512), role.index == 1 ? zeros : NamedArrays())
        .run(roles.protocol(role), roles.mesh(role), {});
  });
  bool repeats = false;
  for (const auto& view : views) repeats |= std::ranges::adjacent_find(view) != view.end();
  EXPECT_EQ(repeats, !roles.roster().protocol().is_private());
}

INSTANTIATE_TEST_SUITE_P(, SharedRounds, ::testing::ValuesIn(every_protocol()), name_of_settings);

TEST(WidePlans, GiveTheSameBitsUnderEveryProtocolWithAndWithoutTheGuard) {
  std::mt19937 random(1);
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Plan plan = tangle(seed);
    NamedArrays inputs;
    for (const Plan::Input& input : plan.inputs()) {
      Numbers numbers(16);
      for (double& x : numbers) x = static_cast<double>(random() % 2048) / 1024 - 1;
      inputs[input.name] = Array({4, 4}, numbers);
    }
    const NamedArrays exact = plan::evaluate_in_double(plan, inputs);
    for (Settings settings : every_protocol()) {
      for (const bool guard : {false, true}) {
        settings.rounding = Rounding::exact;
        settings.guard = guard;
        const NamedArrays got = Session::local(settings).run(plan, inputs);
        const NamedArrays clear =
            Session::local({.protocol = "plain", .rounding = Rounding::exact, .guard = guard})
                .run(plan, inputs);
        for (const auto& [name, values] : got) {
          ASSERT_EQ(values.to_vector<double>(), clear.at(name).to_vector<double>())
              << settings.protocol << seed << guard;
          ASSERT_NEAR(values.to_vector<double>()[5], exact.at(name).to_vector<double>()[5], 1e-3);
        }
      }
    }
  }
}

}  // namespace
}  // namespace tercet::testing
