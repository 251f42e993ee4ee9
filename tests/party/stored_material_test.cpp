#include "party/stored_material.h"

#include <gmock/gmock.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <future>

#include "base/files.h"
#include "committee/session_draft.h"
#include "crypto/sha256.h"
#include "party/binding.h"
#include "party/participant.h"
#include "party/spent_runs.h"
#include "provider/material/writer.h"
#include "support/errors.h"
#include "support/scratch_folder.h"
#include "tercet/operations.h"
#include "tercet/party.h"

namespace tercet::party {
namespace {

using namespace std::chrono_literals;
using ::testing::FloatNear;
using testing::IsRefused;
using ::testing::Pointwise;

constexpr int alice = 0;
constexpr int bob = 1;
constexpr int dealer = 2;

Plan weighted_relu() {
  PlanBuilder builder;
  const Tensor w = builder.input("w", DType::float32, {2}, "alice");
  const Tensor x = builder.input("x", DType::float32, {Dim::batch(), 2}, "bob");
  builder.output("y", relu(x * w), {"bob"});
  return builder.build();
}

/// Two holders and a provider on loopback.
class Preprocessed : public ::testing::Test {
 protected:
  using Outcomes = std::array<std::shared_future<NamedArrays>, 2>;

  Preprocessed() {
    setenv("XDG_STATE_HOME", (folder_ / "state").c_str(), 1);
    std::vector<net::Listener> reserved;
    std::vector<committee::RoleDraft> drafts;
    for (const std::string& name : names_) {
      const crypto::Identity identity = crypto::Identity::generate();
      identity.save(folder_ / (name + ".key"));
      reserved.push_back(net::Listener::bind({"127.0.0.1", 0}));
      drafts.push_back({.key = identity.public_key(), .address = reserved.back().address()});
    }
    write_file(folder_ / "session.toml",
               committee::session_text({{.range = ValueRange::wide}, names_}, drafts, {20s, 20s}));
  }

  std::filesystem::path store(int role) const {
    return role == dealer ? "" : folder_ / (names_[role] + ".material");
  }

  PartyOptions options(int role, const std::filesystem::path& material) const {
    return {.session = folder_ / "session.toml",
            .role = names_[role],
            .key = folder_ / (names_[role] + ".key"),
            .material = material};
  }

  void deal(std::int64_t runs) const {
    std::array<std::future<void>, 3> roles;
    for (const int role : {alice, bob, dealer}) {
      roles[role] = std::async(std::launch::async, [=, this] {
        Participant participant(options(role, {}));
        Preprocessing work(participant.session(), participant.self(), plan_,
                           {1, runs, store(role)});
        participant.preprocess(work);
      });
    }
    for (std::future<void>& role : roles) role.get();
  }

  std::array<Party, 2> holders() const {
    return {Party(options(alice, store(alice))), Party(options(bob, store(bob)))};
  }

  Outcomes run(std::array<Party, 2>& parties, const std::vector<float>& x) const {
    const std::array<NamedArrays, 2> inputs = {{{{"w", Array({2}, std::vector<float>{2, -1})}},
                                                {{"x", Array({std::ssize(x) / 2, 2}, x)}}}};
    Outcomes outcomes;
    for (const int role : {alice, bob}) {
      outcomes[role] = std::async(std::launch::async,
                                  [&, role] { return parties[role].run(plan_, inputs[role]); });
    }
    for (const auto& outcome : outcomes) outcome.wait();
    return outcomes;
  }

  static void expect_answer(const Outcomes& outcomes, const std::vector<float>& y) {
    EXPECT_TRUE(outcomes[alice].get().empty());
    EXPECT_THAT(outcomes[bob].get().at("y").to_vector<float>(), Pointwise(FloatNear(1e-4F), y));
  }

  static void expect_refusal(const Outcomes& outcomes, const std::string& text) {
    for (const auto& outcome : outcomes) EXPECT_THAT([&] { outcome.get(); }, IsRefused(text));
  }

  testing::ScratchFolder folder_;
  std::vector<std::string> names_ = {"alice", "bob", "provider"};
  Plan plan_ = weighted_relu();
};

TEST_F(Preprocessed, EachCallTakesTheNextRunAndARefusalTakesNone) {
  deal(3);
  std::array<Party, 2> parties = holders();
  expect_answer(run(parties, {1, -3}), {2, 3});
  expect_answer(run(parties, {-1, -4}), {0, 4});
  expect_refusal(run(parties, {1, 2, 3, 4}), "dealt for a batch of 1");
  expect_answer(run(parties, {5, 1}), {10, 0});
  expect_refusal(run(parties, {5, 1}), "no run is left of the 3");
}

TEST_F(Preprocessed, APartyHoldsItsStoreUntilItEnds) {
  deal(1);
  {
    const std::array<Party, 2> parties = holders();
    EXPECT_THAT([&] { holders(); }, IsRefused("in use"));
  }
  EXPECT_NO_THROW(holders());
}

TEST_F(Preprocessed, OfTwoCopiesInUseSideBySideOnlyOneSpendsARun) {
  const SpentRuns one("dealing", "alice"), other("dealing", "alice");
  one.spend(0);
  EXPECT_THAT([&] { other.spend(0); }, IsRefused("just spent run 1"));
  EXPECT_EQ(other.count(), 1);
  EXPECT_EQ(SpentRuns("dealing", "bob").count() + SpentRuns("another", "alice").count(), 0);
}

TEST_F(Preprocessed, TheKeptRecordOfSpentRunsIsReadAndADamagedOneRefused) {
  const SpentRuns record("dealing", "alice");
  const auto path = folder_ / "state/tercet/spent-runs" / crypto::sha256_hex("dealing alice");
  std::string text = read_file(TERCET_TEST_DATA "/formats/spent-runs-v1", "sample");
  write_file(path, text);
  EXPECT_EQ(record.count(), 7);
  text[text.find("\n7\n") + 1] = '3';
  for (const std::string& damaged : {text, std::string()}) {
    write_file(path, damaged);
    EXPECT_THAT([&] { record.count(); }, IsRefused("is damaged"));
  }
}

TEST_F(Preprocessed, AnotherRecipeIsRefused) {
  const committee::SessionFile session = committee::SessionFile::load(folder_ / "session.toml");
  for (const int role : {alice, bob}) {
    provider::StoreTerms terms = binding_of(session, RoleId{role}, plan_);
    terms[batch_subject] = "1";
    terms[recipe_subject] = recipe_of({{{8, 1}}, {}});
    provider::StoreWriter writer(store(role), terms, 1, {});
    writer.add_run(crypto::Key::random(), {});
    writer.publish();
  }
  std::array<Party, 2> parties = holders();
  expect_refusal(run(parties, {1, 2}), "deals differently");
}

TEST_F(Preprocessed, NoHolderGetsARunBeforeAllHaveMarkedIt) {
  deal(1);
  const committee::SessionFile session = committee::SessionFile::load(folder_ / "session.toml");
  std::vector<net::Mesh> meshes = net::connect_in_memory({"alice", "bob"});
  // Bob dies on the last of his four statements, which says that his run is whole.
  meshes[bob].observe([received = 0](RoleId, std::span<const std::byte>) mutable {
    if (++received == 4) throw std::runtime_error("crash");
  });
  const std::jthread crashing([&] {
    StoredMaterial material(store(bob), session, RoleId{bob}, {});
    EXPECT_THROW(material.take(meshes[bob], plan_, need_of(session.roster, plan_, 1)),
                 std::runtime_error);
    meshes[bob].abort("it crashed");
  });
  StoredMaterial material(store(alice), session, RoleId{alice}, {});
  EXPECT_THAT([&] { material.take(meshes[alice], plan_, need_of(session.roster, plan_, 1)); },
              testing::Fails(Failure::peer, "it crashed"));
}

}  // namespace
}  // namespace tercet::party
