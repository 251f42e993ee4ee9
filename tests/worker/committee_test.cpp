// The owners, not a client, choose which workers hold shares of their data.

#include <map>

#include "base/files.h"
#include "base/require.h"
#include "worker/policy_fixture.h"

namespace tercet::testing {
namespace {

TEST_P(Policy, OnlyListedCommitteesHoldShares) {
  start();
  EXPECT_THAT(session->get(data("home") + 1), IsNear({8, 9, 10}));
  const auto stays = IsRefused("committee may not hold shares of alice/home");
  EXPECT_THAT([&] { session->share(data("home") * 2); }, stays);
  EXPECT_THAT([&] { session->run(joint_mean("alice/home"), shift); }, stays);

  // A second committee of the same workers gets only what lists it.
  cluster->write_session("other.toml", {.protocol = GetParam(), .frac_bits = 20});
  for (const std::string& worker : cluster->workers())
    cluster->configure(worker, "[[committee]]\nname = 'other'\nsession = 'other.toml'");
  const Plan plan = joint_mean();
  approve(plan, 1);
  cluster->restart();
  session = Session::connect(cluster->client("analyst", "other.toml"));
  EXPECT_THAT(session->get(data("open") * 2), IsNear({2, 4, 6}));
  EXPECT_THAT([&] { session->share(data("open")); },
              IsRefused("may not hold shares of alice/open"));
  EXPECT_THAT([&] { session->run(plan, shift); },
              IsRefused("its fractional bits is 32, and this one's is 20"));
}

TEST_P(Policy, AClientCannotChooseTheCommittee) {
  start();
  const auto with = [&](const Settings& settings,
                        const std::map<std::string, std::string>& strangers) {
    cluster->write_session("own.toml", settings, strangers);
    return [&] { Session::connect(cluster->client("mallory", "own.toml")); };
  };
  // It has a worker of its own, which is willing, at the address of the last role.
  const std::string last = cluster->workers().back();
  cluster->stop(last);
  write_file(cluster->path(last + ".toml"),
             "version = 1\nkey = 'owner.key'\n[[committee]]\nname = 'c'\nsession = 'own.toml'\n"
             "[[client]]\nname = 'mallory'\nkey = '" +
                 cluster->key("mallory") + "'\n");
  const auto own_worker = with({.protocol = GetParam()}, {{last, "owner"}});
  cluster->start(last);
  const auto unknown =
      IsRefused("alice refused: it is in no committee with these settings, roles and keys");
  EXPECT_THAT(own_worker, unknown);
  EXPECT_THAT(with({.protocol = GetParam(), .ring_bits = 32}, {{last, "owner"}}), unknown);
  EXPECT_THAT(with({.protocol = "plain"}, {}), IsRefused("would show one worker the others' data"));

  // No operator can turn `plain` on either.
  cluster->stop("alice");
  cluster->configure("alice", "[[committee]]\nname = 'clear'\nsession = 'own.toml'");
  EXPECT_THAT([&] { cluster->start("alice"); },
              IsRefused("would show one worker the others' data"));
}

TEST_P(Policy, AClientsOwnWorkerGetsNoMoreThanTheClient) {
  start();
  const std::string last = cluster->workers().back();
  for (const std::string& worker : cluster->workers()) {
    for (const std::string& name : {std::string("bob"), last})
      cluster->configure(
          worker, fmt::format("[[client]]\nname = '{}'\nkey = '{}'", name, cluster->key(name)));
  }
  cluster->restart();
  session = cluster->connect("bob");
  EXPECT_THAT(session->get(session->share(data("secret", "bob"))), IsNear({20, 30, 41}));
  EXPECT_THAT([&] { session->get(session->share(data("secret"))); }, IsRefused("bob may not see"));
  EXPECT_THAT([&] { session->move(data("secret"), "bob"); }, IsRefused("bob may not see"));
  if (last == "provider") {
    EXPECT_THAT([&] { cluster->connect(last); }, IsRefused("a provider may not be a client"));
  }
  crypto::Identity::generate().save(cluster->path("stranger.key"));
  EXPECT_THAT([&] { cluster->connect("stranger"); },
              IsRefused("alice does not know the key ed25519:"));
}

}  // namespace
}  // namespace tercet::testing
