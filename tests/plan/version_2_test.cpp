// Kinds of inputs, named sizes and several results, and the plans of version 1 beside them.

#include <gmock/gmock.h>

#include "base/files.h"
#include "base/shapes.h"
#include "crypto/sha256.h"
#include "runtime/dry_run.h"
#include "support/errors.h"
#include "tercet/tercet.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;
using InputKind = Plan::Input::Kind;

std::string kept(const std::string& name) {
  return read_file(TERCET_TEST_DATA "/formats/" + name, "sample", 1 << 20);
}

const Array triples({2, 2, 3}, std::vector<double>{1, 9e6, 2, 3e6, 0, 1, 0, 1, 5e6, 3e6, 3e6, 0});

TEST(PlanVersion2, TheSampleRunsAsAJobAndIsWrittenAsItWas) {
  const Plan plan = Plan::from_json(kept("plan-v2.json"));
  EXPECT_EQ(plan.to_json(), kept("plan-v2.json"));
  // As a secret, this rate would be off by a third.
  const NamedArrays got =
      Session::local().run(plan, {{"x", triples}, {"rate", Array::scalar(1e-5)}});
  EXPECT_THAT(got.at("best").to_vector<std::int64_t>(), ElementsAre(1, 0, 2, 0));
  EXPECT_NEAR(got.at("total").to_vector<double>()[0], 200, 1e-4);
}

TEST(PlanVersion2, ASessionKeepsBothResultsOfAnInstructionThatItRanForOne) {
  for (const bool guard : {false, true}) {
    Session session = Session::local({.guard = guard});
    NamedTensors state{{"total", session.share(Array::scalar(1.0))}};
    const NamedTensors results =
        Plan::from_json(kept("plan-v2.json"))
            .call({{"x", session.share(triples)}, {"rate", constant(Array::scalar(1e-6))}}, state);
    EXPECT_NEAR(session.reveal(state.at("total")).to_vector<double>()[0], 21, 1e-3);
    const std::int64_t before = session.statistics().compute.rounds;
    EXPECT_THAT(session.reveal(results.at("best")).to_vector<std::int64_t>(),
                ElementsAre(1, 0, 2, 0));
    EXPECT_LE(session.statistics().compute.rounds - before, guard ? 10 : 0);
  }
}

TEST(PlanVersion2, ValuesAndIndicesOfTopKCostOneSort) {
  const auto cost = [](bool with_values) {
    PlanBuilder builder;
    const TopK top = top_k(builder.input("x", DType::float32, {40}, "bob"), 3);
    builder.output("indices", top.indices, {"bob"});
    if (with_values) builder.output("values", top.values, {"bob"});
    return runtime::dry_run(runtime::Roster::with_default_names({}), builder.build(), 1)
        .statistics.compute.bytes_sent;
  };
  EXPECT_EQ(cost(true), cost(false));
}

TEST(PlanVersion2, PlansOfVersion1KeepTheirTextAndTheirHash) {
  for (const char* name : {"plan-v1.json", "plan-v1.functions.json", "model-plan-v1/plan.json",
                           "training-v1/step.json", "workers-v1/proposal.json"})
    EXPECT_EQ(Plan::from_json(kept(name)).sha256(), crypto::sha256_hex(kept(name))) << name;
  const Plan step = Plan::from_json(kept("training-v1/step.json"));
  EXPECT_EQ(step.inputs()[0].kind, InputKind::public_value);
  EXPECT_EQ(step.inputs()[0].owner, "");
  EXPECT_GT(std::ranges::count(step.inputs(), InputKind::state, &Plan::Input::kind), 0);
}

TEST(PlanVersion2, NamedSizesAreSettledByTheInputs) {
  const Dim n = Dim::named("n"), m = Dim::named("m");
  PlanBuilder builder;
  const Tensor x = builder.input("x", DType::float64, {n, m}, "alice");
  const Tensor y = builder.input("y", DType::float64, {m, 4}, "bob");
  const Tensor z = reshape(matmul(softmax(x), y), {n, 2, -1});
  EXPECT_EQ(to_string(reshape(concatenate({z, z}, 0), {-1}).dims()), "[8*n]");
  EXPECT_THAT([&] { return x + transpose(x); }, IsRefused("[n, m] and [m, n] do not broadcast"));
  EXPECT_THAT([&] { return reshape(x, {-1}); }, IsRefused("more than once"));
  EXPECT_THAT([&] { return sort(x); }, IsRefused("fix the m size"));
  builder.output("z", z, {"bob"});
  const Plan plan = Plan::from_json(builder.build().to_json());

  const Array rows({2, 4}, std::vector<double>{0, 2, 4, 6, 2, 2, 2, 2});
  const Array got = Session::local()
                        .run(plan, {{"x", Array({3, 2}, std::vector<double>(6))}, {"y", rows}})
                        .at("z");
  EXPECT_EQ(got.shape(), (Shape{3, 2, 2}));
  EXPECT_NEAR(got.to_vector<double>().back(), 4, 1e-3);
  EXPECT_THAT(
      [&] {
        Session::local().run(plan, {{"x", Array({1, 3}, std::vector<double>(3))}, {"y", rows}});
      },
      IsRefused("m of 3 and 2"));

  const auto roster = runtime::Roster::with_default_names({});
  EXPECT_THAT([&] { runtime::dry_run(roster, plan, 1); }, IsRefused("with_sizes"));
  EXPECT_GT(
      runtime::dry_run(roster, plan.with_sizes({{"n", 3}, {"m", 2}}), 1).statistics.compute.rounds,
      0);
  EXPECT_THAT([&] { return plan.with_sizes({{"k", 1}}); }, IsRefused("no open size"));
}

TEST(PlanVersion2, RowsThatPassAnotherOpenSizeAreNotIndependent) {
  PlanBuilder builder;
  const Dim length = Dim::named("length");
  const Tensor x = builder.input("x", DType::float32, {Dim::batch(), length}, "bob");
  builder.output("y", transpose(reshape(x, {length, Dim::batch()})), {"bob"});
  EXPECT_FALSE(builder.build().has_independent_rows());
}

TEST(PlanVersion2, RefusesWhatItCannotMean) {
  const auto changed = [](const std::string& from, const std::string& to) {
    return [=] {
      std::string text = kept("plan-v2.json");
      return Plan::from_json(text.replace(text.find(from), from.size(), to));
    };
  };
  EXPECT_THAT(changed(R"("index":[1])", R"("index":[2])"), IsRefused("no further result 2"));
  EXPECT_THAT(changed(R"("result","of":[3])", R"("result","of":[0])"),
              IsRefused("no further result"));
  EXPECT_THAT(changed(R"("public")", R"("public","owner":"bob")"), IsRefused("has no owner"));
  EXPECT_THAT(changed(R"("public")", R"("open")"), IsRefused("kind"));
  EXPECT_THAT(changed(R"("owner":"bob",)", ""), IsRefused("owner"));
  EXPECT_THAT(changed(R"("to":["bob"])", R"("to":[])"), IsRefused("needs one or more recipients"));
  EXPECT_THAT(changed(R"("total","value")", R"("sum","value")"), IsRefused("has no next value"));
  EXPECT_THAT(changed(R"("length")", R"("2 * length")"), IsRefused("is not a size"));
  EXPECT_THAT(changed(R"("version": 2)", R"("version": 1)"), IsRefused("unknown"));
  EXPECT_THAT(
      [] {
        Session::local().run(Plan::from_json(kept("plan-v2.json")), {{"x", triples}});
      },
      IsRefused("every role needs it"));
}

TEST(Folding, PublicValuesStayPublicWhereEveryMachineAgrees) {
  Session session = Session::local();
  const Tensor x = session.share(Array::scalar(1e6));
  const Tensor tiny = constant(Array({2}, std::vector{4e-14, 9e-14}));
  EXPECT_NEAR(
      session.reveal(x * max(where(less(tiny, tiny * 2), sqrt(tiny), tiny))).to_vector<double>()[0],
      0.3, 1e-4);
  const std::int64_t odd = (std::int64_t{1} << 55) + 1;  // which no double holds
  const Tensor large = constant(Array::scalar(odd));
  EXPECT_EQ(session.reveal(session.share(Array::scalar<std::int64_t>(0)) + (large + large))
                .to_vector<std::int64_t>()[0],
            2 * odd);
}

}  // namespace
}  // namespace tercet::testing
