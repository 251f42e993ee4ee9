#include "tercet/party.h"

#include <gmock/gmock.h>

#include <array>
#include <chrono>
#include <cmath>
#include <future>
#include <set>

#include "base/files.h"
#include "committee/session_draft.h"
#include "party/participant.h"
#include "support/errors.h"
#include "support/trio.h"
#include "tercet/operations.h"

namespace tercet::party {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::Fails;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::IsRefused;
using ::testing::Not;
using ::testing::Pointwise;

using testing::alice, testing::bob, testing::provider, testing::Outcomes;

Plan weighted_relu(double shift = 0) {
  PlanBuilder builder;
  const Tensor w = builder.input("w", DType::float32, {2}, "alice");
  const Tensor x = builder.input("x", DType::float32, {Dim::batch(), 2}, "bob");
  builder.output("y", relu(x * w + shift), {"bob"});
  return builder.build();
}

std::array<NamedArrays, 3> inputs_with(const std::vector<float>& x) {
  return {{{{"w", Array({2}, std::vector<float>{2, -1})}},
           {{"x", Array({std::ssize(x) / 2, 2}, x)}},
           {}}};
}

void expect_answer(const Outcomes& outcomes, const std::vector<float>& y) {
  EXPECT_THAT(outcomes[alice].get(), IsEmpty());
  EXPECT_THAT(outcomes[bob].get().at("y").to_vector<float>(), Pointwise(FloatNear(1e-4F), y));
  EXPECT_THAT(outcomes[provider].get(), IsEmpty());
}

class ThreeRoles : public ::testing::Test, public testing::Trio {
 protected:
  static Outcomes run(std::array<Party, 3>& roles, const std::vector<float>& x) {
    return together(
        [&](int role) { return roles[role].run(weighted_relu(), inputs_with(x)[role]); });
  }
};

TEST_F(ThreeRoles, GiveTheAnswerToItsRecipientAndCountTheirOwnCosts) {
  auto roles = parties();
  expect_answer(run(roles, {1, 2, -3, -4}), {2, 0, 0, 4});

  const Statistics costs = roles[bob].statistics();
  EXPECT_GT(costs.compute.rounds, 0);
  EXPECT_THAT(costs.compute.bytes_sent, ElementsAre(::testing::Pair("bob", ::testing::Gt(0))));
  expect_answer(run(roles, {1, 2, -3, -4}), {2, 0, 0, 4});
  EXPECT_EQ(roles[bob].statistics().compute.bytes_sent, costs.compute.bytes_sent);
  EXPECT_EQ(roles[bob].statistics().input.rounds, costs.input.rounds);
}

TEST_F(ThreeRoles, TellOnlyTheRecipientWhenTheGuardStopsARun) {
  for (const int role : {alice, bob, provider}) give_settings(role, {.range = ValueRange::network});
  auto roles = parties();
  const Outcomes outcomes = run(roles, {1e12F, 2});
  EXPECT_THAT([&] { outcomes[bob].get(); }, Fails(Failure::range, "range"));
  for (const int other : {alice, provider}) EXPECT_THAT(outcomes[other].get(), IsEmpty());
  // Had bob ended his links, the others would find out now.
  expect_answer(run(roles, {1, 2}), {2, 0});
}

TEST_F(ThreeRoles, RunAgainOnOneConnectionWithAnotherBatchSize) {
  // Alice's inherited listener serves one connection. For a second she would need the taken port.
  const net::Address address =
      committee::SessionFile::load(options(alice).session).members[0].address.value();
  net::Listener inherited = net::Listener::bind(address);
  const net::Listener taken = net::Listener::bind({"127.0.0.1", 0});
  PartyOptions cornered = options(alice);
  cornered.listen = taken.address().to_string();
  std::array roles = {
      Participant(cornered, {.listener = std::move(inherited), .stays_linked = true}),
      Participant(options(bob), {.stays_linked = true}),
      Participant(options(provider), {.stays_linked = true})};
  const auto run_on = [&](const std::vector<float>& x) {
    return together(
        [&](int role) { return roles[role].run(weighted_relu(), inputs_with(x)[role]).outputs; });
  };
  expect_answer(run_on({1, 2}), {2, 0});
  expect_answer(run_on({1, 2, 3, -4, 5, 6}), {2, 0, 6, 4, 10, 0});
}

TEST_F(ThreeRoles, SendTheProviderOnlyHellosAndNeverRepeatAMessage) {
  std::array<std::vector<std::string>, 3> hellos;
  std::array<std::vector<std::string>, 3> later;
  together([&](int role) {
    bool agreed = false;
    const auto observer = [&](RoleId, std::span<const std::byte> payload) {
      (agreed ? later : hellos)[role].emplace_back(reinterpret_cast<const char*>(payload.data()),
                                                   payload.size());
    };
    Participant participant(
        options(role),
        {.observer = observer, .on_agreed = [&] { agreed = true; }, .stays_linked = true});
    for (int turn = 0; turn < 2; ++turn) {
      agreed = false;
      participant.run(weighted_relu(), inputs_with(std::vector<float>(256, 1))[role]);
    }
    return NamedArrays();
  })[provider]
      .get();

  EXPECT_THAT(later[provider], IsEmpty());
  EXPECT_THAT(hellos[provider], AllOf(::testing::SizeIs(4), ::testing::Each(HasSubstr("plan="))));
  for (const int holder : {alice, bob}) {
    EXPECT_GT(later[holder].size(), 4);
    EXPECT_EQ(std::set(later[holder].begin(), later[holder].end()).size(), later[holder].size());
  }
}

TEST_F(ThreeRoles, AllStopIfThePlansDiffer) {
  auto roles = parties();
  const Plan other = weighted_relu(1);
  for (const auto& outcome : together([&](int role) {
         return roles[role].run(role == provider ? other : weighted_relu(),
                                inputs_with({1, 2})[role]);
       })) {
    EXPECT_THAT([&] { outcome.get(); },
                IsRefused("plan: alice and bob have SHA-256 " + weighted_relu().sha256() +
                          "; provider has SHA-256 " + other.sha256()));
  }
}

TEST_F(ThreeRoles, AllNameEverySettingThatDiffers) {
  give_settings(alice, {.ring_bits = 48, .frac_bits = 12, .rounding = Rounding::exact});
  auto roles = parties();
  for (const auto& outcome : run(roles, {1, 2})) {
    EXPECT_THAT(
        [&] { outcome.get(); },
        AllOf(IsRefused("ring: alice has 48 bits; bob and provider have 128 bits"),
              IsRefused("precision: alice has 12 fractional bits; bob and provider have 32"),
              IsRefused("rounding: alice has exact; bob and provider have stochastic")));
  }
}

TEST_F(ThreeRoles, TellOnlyTheOwnerWhyItsInputWasRefused) {
  auto roles = parties();
  const auto expect_refusal = [&] {
    const Outcomes outcomes = run(roles, {1, 2, 3, NAN});
    EXPECT_THAT([&] { outcomes[bob].get(); }, AllOf(IsRefused("[1, 1]"), IsRefused("NaN")));
    for (const int other : {alice, provider}) {
      EXPECT_THAT([&] { outcomes[other].get(); },
                  AllOf(Fails(Failure::peer, "bob stopped: its input was refused"),
                        Not(Fails(Failure::peer, "NaN"))));
    }
  };
  expect_refusal();
  expect_answer(run(roles, {1, 2}), {2, 0});
  expect_refusal();  // this time on a connection that stands
}

TEST_F(ThreeRoles, RefuseAnInputAtOnceThoughNobodyElseIsThere) {
  give_settings(bob, {}, {.connect = 1500ms});
  Party alone(options(bob));
  const auto start = std::chrono::steady_clock::now();
  EXPECT_THAT(
      [&] {
        alone.run(weighted_relu(), inputs_with({INFINITY, 0})[bob]);
      },
      IsRefused("[0, 0]"));
  EXPECT_LT(std::chrono::steady_clock::now() - start, 1s);
}

TEST_F(ThreeRoles, KeepALocalFailuresMessageToItsRole) {
  PartyOptions failing = options(alice);
  failing.on_progress = [](double) { throw std::runtime_error("private detail"); };
  std::array roles = {Party(failing), Party(options(bob)), Party(options(provider))};
  const Outcomes outcomes = run(roles, {1, 2});
  EXPECT_THROW(outcomes[alice].get(), std::runtime_error);
  for (const int other : {bob, provider}) {
    EXPECT_THAT([&] { outcomes[other].get(); }, AllOf(Fails(Failure::peer, "alice stopped"),
                                                      Not(Fails(Failure::peer, "private detail"))));
  }
}

TEST_F(ThreeRoles, RefuseAnotherRolesKeyBeforeConnecting) {
  PartyOptions mixed = options(alice);
  mixed.key = options(bob).key;
  EXPECT_THAT([&] { Party{mixed}; }, IsRefused("bob.key is not the key of alice"));
}

TEST_F(ThreeRoles, EachRefuseThePlainProtocolUnlessTheyAllowIt) {
  for (const int role : {alice, bob, provider}) give_settings(role, {.protocol = "plain"});
  EXPECT_THAT([&] { Party{options(bob)}; },
              AllOf(IsRefused("alice sees every input"), IsRefused("--allow-plain")));
  const auto allowing = [&](int role) {
    PartyOptions own = options(role);
    own.allow_plain = true;
    return Party(own);
  };
  std::array roles = {allowing(alice), allowing(bob), allowing(provider)};
  expect_answer(run(roles, {1, -2}), {2, 2});
}

TEST_F(ThreeRoles, CloseTheirLinksBeforeTheyLookAtTheirResults) {
  const Outcomes outcomes = together([&](int role) {
    const auto work = [](net::Mesh& mesh, const Participant::Starter& /*start_protocol*/) {
      const auto nothing = [] {};
      runtime::run_phases(mesh, nothing, nothing, nothing);
      mesh.end_run();
      mesh.barrier();
      return runtime::JobResult();
    };
    return Participant(options(role)).cooperate(weighted_relu(), "a test", {}, work).outputs;
  });
  for (const auto& outcome : outcomes)
    EXPECT_THAT([&] { outcome.get(); }, Fails(Failure::other, "used after their run"));
}

TEST_F(ThreeRoles, NameARoleThatNeverComes) {
  give_settings(provider, {}, {.connect = 200ms});
  EXPECT_THAT([&] { Party(options(provider)).run(weighted_relu()); },
              Fails(Failure::peer, "alice"));
}

}  // namespace
}  // namespace tercet::party
