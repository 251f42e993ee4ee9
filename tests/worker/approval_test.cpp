// An approval releases the outputs of one plan to one client, and nothing else.

#include "base/files.h"
#include "worker/policy_fixture.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

TEST_P(Policy, AnApprovedPlanReleasesExactlyItsOutputs) {
  start();
  const Plan plan = joint_mean();
  const auto run = [&] { return session->run(plan, shift); };
  EXPECT_THAT(run, IsRefused("alice refused: analyst may not see a value that derives from "
                             "alice/secret, and the plan " +
                             plan.sha256() + " is not approved"));
  cluster->approve("alice", plan, 2);
  EXPECT_THAT(run, IsRefused("bob refused"));
  cluster->approve("bob", plan, 5);

  const NamedArrays outputs = run();
  ASSERT_THAT(outputs, SizeIs(1));
  EXPECT_THAT(outputs.at("mean"), IsNear({38.5}));
  for (const std::string& worker : cluster->workers())
    EXPECT_EQ(cluster->metric(worker, "tercet_tensors"), 0);
  EXPECT_THAT(cluster->releases("alice"),
              ElementsAre(HasSubstr(R"("plan":")" + plan.sha256() +
                                    R"(","approved":true,"values":["float64 []"])")));
  EXPECT_THAT([&] { session->get(mean(data("secret"))); }, forbidden);

  cluster->restart();
  EXPECT_THAT(run().at("mean"), IsNear({38.5}));
  cluster->restart();
  EXPECT_THAT(run, IsRefused("approved for 2 run(s), and none is left"));
  EXPECT_THAT(cluster->releases("bob"), SizeIs(2));
}

TEST_P(Policy, ASizeThatTheClientChoosesTakesThatManyRuns) {
  start();
  PlanBuilder builder;
  const Tensor ages =
      builder.input("alice/secret", DType::float64, {Dim::named("people")}, "alice");
  const Tensor limits =
      builder.input("limits", DType::float64, {Dim::named("tries"), 1}, "analyst");
  builder.output("older",
                 sum(greater(ages * builder.public_input("rate", DType::float64, {}), limits), {1}),
                 {"analyst"});
  const Plan plan = session->propose(builder.build());
  approve(plan, 3);
  const NamedArrays inputs{{"limits", Array({2, 1}, std::vector{20.0, 25.0})},
                           {"rate", Array::scalar(0.5)}};
  EXPECT_THAT(session->run(plan, inputs).at("older").to_vector<std::int64_t>(), ElementsAre(2, 1));
  EXPECT_THAT([&] { session->run(plan, inputs); }, IsRefused("has 1 left"));
}

TEST_P(Policy, AServedPlanTakesAnyNamedSize) {
  start();
  PlanBuilder builder;
  const Tensor x = builder.input("x", DType::float64, {Dim::named("length")}, "analyst");
  builder.output("y", cumsum(x, 0) * builder.input("w", DType::float64, {}, "analyst"),
                 {"analyst"});
  session->serve("running", builder.build(), {{"w", session->share(Array::scalar(2.0))}});
  EXPECT_THAT(session->query("running", {{"x", vector_of({1, 2, 3})}}).at("y"), IsNear({2, 6, 12}));
  EXPECT_THAT(session->query("running", {{"x", vector_of({4})}}).at("y"), IsNear({8}));
}

TEST_P(Policy, AnApprovalCoversNoOtherPlanInputOrClient) {
  start();
  const Plan plan = joint_mean(), for_bob = joint_mean("alice/secret", "bob");
  approve(plan, 100);
  approve(for_bob, 100);
  const auto edited = [&](const std::string& from, const std::string& to) {
    std::string text = plan.to_json();
    for (std::size_t at = text.find(from); at != std::string::npos;
         at = text.find(from, at + to.size()))
      text.replace(at, from.size(), to);
    EXPECT_NE(text, plan.to_json());
    return [this, changed = Plan::from_json(text)] { session->run(changed, shift); };
  };
  EXPECT_THAT(edited(R"("op":"mean")", R"("op":"max")"), IsRefused("is not approved"));
  EXPECT_THAT(edited("alice/secret", "alice/decoy"), IsRefused("is not approved"));
  EXPECT_THAT(edited("2026.1", "2025.9"), IsRefused("refused"));

  NamedArrays zeros = shift;
  zeros["bob/secret"] = vector_of({0, 0, 0});
  EXPECT_THAT([&] { session->run(plan, zeros); },
              IsRefused("comes from bob, so the client may not bring it"));
  EXPECT_THAT([&] { session->run(for_bob, shift); },
              IsRefused("output \"mean\" is not for analyst"));
  EXPECT_THAT([&] { cluster->connect("mallory").run(plan, shift); },
              IsRefused("its client is analyst ed25519:"));
  EXPECT_THAT(
      [&] {
        session->get(
            plan.apply({session->share(data("secret")), session->share(data("secret", "bob")),
                        session->share(Array::scalar(0.0))})[0]);
      },
      forbidden);

  std::string file = read_file(cluster->path("bob.toml"), "worker's file");
  write_file(cluster->path("bob.toml"), file.replace(file.find("2026.1"), 6, "2026.2"));
  cluster->restart();
  EXPECT_THAT([&] { session->run(plan, shift); },
              IsRefused("bob/secret has the version 2026.2 now"));
  expect_no_release();
}

}  // namespace
}  // namespace tercet::testing
