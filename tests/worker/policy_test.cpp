// A client tries every route to values that it may not see.

#include <gmock/gmock.h>

#include <bit>
#include <set>

#include "base/files.h"
#include "base/require.h"
#include "client/client.h"
#include "client/remote_workers.h"
#include "ring/packing.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "tercet/tercet.h"
#include "worker/cluster.h"

namespace tercet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

const auto forbidden = IsRefused("analyst may not see a value that derives from alice/secret");

/// alice publishes `secret`, for nobody to see; `open`, for the analyst; `lent`, for bob; and
/// `home`, which may not even be shared. bob has a `secret` too.
class Policy : public ::testing::TestWithParam<std::string> {
 protected:
  void start(Settings settings = {}, const Array& secret = vector_of({31, 47, 59})) {
    settings.protocol = GetParam();
    session.reset();
    Cluster& made = cluster.emplace(settings);
    const std::string shareable = "committees = ['main']\n";
    made.publish("alice", "secret", secret,
                 shareable + "tags = ['Blood']\ndescription = 'Ages in years'");
    made.publish("alice", "decoy", vector_of({1, 2, 3}), shareable);
    made.publish("alice", "open", vector_of({1, 2, 3}), shareable + "readers = ['analyst']");
    made.publish("alice", "lent", vector_of({4, 5, 6}), shareable + "readers = ['bob']");
    made.publish("alice", "home", vector_of({7, 8, 9}), "readers = ['analyst']");
    made.publish("bob", "secret", vector_of({20, 30, 41}), shareable + "version = '2026.1'");
    made.start();
    session = made.connect();
  }

  Tensor data(const std::string& name, const std::string& worker = "alice") {
    const std::vector<Dataset> found = session->search({name});
    return std::ranges::find(found, worker, &Dataset::worker)->tensor;
  }

  /// The mean of both columns, plus the analyst's own number.
  Plan joint_mean(const std::string& first = "alice/secret",
                  const std::string& recipient = "analyst") {
    return session->propose(Plan::trace(
        {{first, DType::float64, {3}, "alice"},
         {"bob/secret", DType::float64, {3}, "bob"},
         {"shift", DType::float64, {}, "analyst"}},
        [&](const NamedTensors& in) -> NamedTensors {
          return {
              {"mean", mean(concatenate({in.at(first), in.at("bob/secret")})) + in.at("shift")}};
        },
        {recipient}));
  }

  void approve(const Plan& plan, int runs) {
    for (const char* owner : {"alice", "bob"}) cluster->approve(owner, plan, runs);
  }

  void expect_no_release() {
    for (const std::string& worker : cluster->workers())
      EXPECT_THAT(cluster->releases(worker), IsEmpty());
  }

  std::optional<Cluster> cluster;
  std::optional<Session> session;
  const NamedArrays shift{{"shift", Array::scalar(0.5)}};
};

INSTANTIATE_TEST_SUITE_P(Workers, Policy, ::testing::ValuesIn(private_protocols),
                         [](const auto& test) { return test.param; });

TEST_P(Policy, SearchGivesHandlesAndDescriptions) {
  start();
  EXPECT_THAT(session->search(), SizeIs(6));
  EXPECT_THAT(session->search({"secret"}), SizeIs(2));
  EXPECT_THAT(session->search({"blood", "weight"}), IsEmpty());
  const std::vector<Dataset> found = session->search({"blood", "AGES"});
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].worker + '/' + found[0].name + '@' + found[0].version, "alice/secret@1");
  EXPECT_EQ(found[0].description, "Ages in years");
  EXPECT_EQ(found[0].tensor.shape(), Shape{3});
  EXPECT_THAT(session->location(found[0].tensor), ElementsAre("alice"));
  expect_no_release();
}

TEST_P(Policy, NoOperationOpensWhatDerivesFromAForbiddenInput) {
  start();
  for (const bool is_shared : {false, true}) {
    const auto place = [&](const Tensor& x) { return is_shared ? session->share(x) : x; };
    const Tensor x = place(data("secret")), open = place(data("open"));
    const Tensor index = cast(x, DType::int64);
    const std::vector<Tensor> routes{x,
                                     x * 0 + 1,
                                     open + x - x,
                                     sum(x * open),
                                     less(x, open),
                                     argmax(x, 0),
                                     sort(x),
                                     where(less(x, open), open, open),
                                     slice(x, 0, 1, 2),
                                     slice(x, 0, 0, 0),
                                     slice(concatenate({open, x}), 0, 0, 3),
                                     take(x, Array::scalar(0)),
                                     take(open, index),
                                     take(constant(vector_of({0, 1})), index),
                                     reshape(transpose(x), {3, 1})};
    for (const Tensor& route : routes) EXPECT_THAT([&] { session->get(route); }, forbidden);
  }
  expect_no_release();

  const Tensor open = session->share(data("open")), doubled = open * 2;
  session->save("both", {{"x", doubled + session->share(data("secret"))}});
  EXPECT_THAT(session->get(doubled), IsNear({2, 4, 6}));
  EXPECT_THAT(
      cluster->releases("alice"),
      ElementsAre(AllOf(HasSubstr(R"("request":"reveal","client":"analyst","to":"analyst")"),
                        HasSubstr(R"("values":["float64 [3]"],"sources":["alice/open@1"])"))));
  Session other = cluster->connect("mallory");
  EXPECT_THAT([&] { other.get(other.search({"open"})[0].tensor); },
              IsRefused("mallory may not see"));
}

TEST_P(Policy, MovingAndResharingKeepTheLabel) {
  start();
  const Tensor x = data("secret"), shared = session->share(x);
  const auto not_for_bob = IsRefused("bob may not see a value that derives from alice/secret");
  EXPECT_THAT([&] { session->move(x, "bob"); }, not_for_bob);
  EXPECT_THAT([&] { session->move(shared + 1, "bob"); }, not_for_bob);
  EXPECT_THAT([&] { session->move(session->share(data("secret", "bob")) * shared, "alice"); },
              IsRefused("alice may not see a value that derives from bob/secret"));
  EXPECT_THAT([&] { session->move(data("open"), "bob"); }, IsRefused("bob may not see"));
  expect_no_release();
  EXPECT_THAT([&] { session->get(session->share(session->move(shared, "alice"))); }, forbidden);

  const Tensor lent = session->move(data("lent"), "bob");
  EXPECT_THAT(cluster->releases("alice").back(),
              HasSubstr(R"("request":"move","client":"analyst","to":"bob")"));
  const auto still_hers =
      IsRefused("alice refused: analyst may not see a value that derives from alice/lent");
  EXPECT_THAT([&] { session->get(lent); }, still_hers);
  EXPECT_THAT([&] { session->get(session->share(lent * 2)); }, still_hers);
}

TEST_P(Policy, SavingAndServingKeepTheLabel) {
  start();
  const Tensor shared = session->share(data("secret"));
  const Plan identity = Plan::trace({{"w", DType::float64, {3}, "analyst"}},
                                    [](const NamedTensors& in) -> NamedTensors {
                                      return {{"y", in.at("w")}};
                                    },
                                    {"analyst"});
  session->save("copy", {{"x", shared}}, {"*"});
  session->serve("echo", identity, {{"w", shared}}, {"*"});
  session->refresh("copy");
  cluster->restart();
  EXPECT_THAT([&] { session->get(session->load("copy").at("x")); }, forbidden);
  EXPECT_THAT([&] { session->query("echo", {}); }, forbidden);
  EXPECT_THAT([&] { session->get(session->load("echo").at("w")); }, forbidden);
  expect_no_release();
}

TEST_P(Policy, AClientsInputsAreItsOwn) {
  start();
  Session owner = cluster->connect("owner"), mallory = cluster->connect("mallory");
  const Tensor w = owner.share(vector_of({2, 3}));
  const Plan dot =
      Plan::trace({{"x", DType::float64, {2}, "client"}, {"w", DType::float64, {2}, "owner"}},
                  [](const NamedTensors& in) -> NamedTensors {
                    return {{"y", matmul(in.at("x"), in.at("w"))}};
                  },
                  {"client"});
  owner.serve("model", dot, {{"w", w}}, {"analyst"});
  owner.save("notes", {{"w", w}}, {"analyst"});
  const NamedArrays x{{"x", vector_of({1, 10})}};

  EXPECT_THAT(mallory.saved(), IsEmpty());
  EXPECT_THAT([&] { mallory.query("model", x); }, IsRefused("mallory may not query model"));
  EXPECT_THAT([&] { mallory.load("notes"); }, IsRefused("mallory may not load notes"));
  EXPECT_THAT([&] { session->load("model"); }, IsRefused("analyst may not load model"));
  const auto owners = IsRefused("model belongs to owner");
  EXPECT_THAT([&] { session->erase("model"); }, owners);
  EXPECT_THAT([&] { session->refresh("model"); }, owners);
  EXPECT_THAT([&] { session->save("model", {}); }, owners);
  EXPECT_THAT([&] { owner.save("more", {}, {"nobody"}); }, IsRefused("no client \"nobody\""));

  // A reader can pass the shares on, but not the right to see them.
  const Tensor read = session->load("notes").at("w");
  session->save("leak", {{"w", read}}, {"mallory"});
  session->serve("leaky", dot, {{"w", read}}, {"mallory"});
  const auto not_for_mallory =
      IsRefused("mallory may not see a value that derives from an input of owner");
  EXPECT_THAT([&] { mallory.get(mallory.load("leak").at("w")); }, not_for_mallory);
  EXPECT_THAT([&] { mallory.query("leaky", x); }, not_for_mallory);
  EXPECT_THAT([&] { session->move(read, "bob"); }, IsRefused("bob may not see"));
  expect_no_release();
  EXPECT_THAT(session->get(read), IsNear({2, 3}));
  EXPECT_THAT(session->query("model", x).at("y"), IsNear({32}));
}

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
              IsRefused("its fractional bits is 16, and this one's is 20"));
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

/// All that a client sees of attempts to learn whether alice's data overflows.
TEST_P(Policy, NeitherErrorsNorTheGuardsBitDependOnForbiddenData) {
  for (const bool guard : {false, true}) {
    std::set<std::string> transcripts;
    for (const Array& secret : {vector_of({1, 2, 3}), vector_of({1e12, -5, 0})}) {
      start({.guard = guard}, secret);
      std::string transcript;
      const auto attempt = [&](const std::function<void()>& step) {
        try {
          step();
          transcript += "done\n";
        } catch (const Error& error) {
          transcript += fmt::format("{} {}\n", static_cast<int>(error.failure()), error.what());
        }
      };
      const Tensor x = data("secret"), mine = session->share(vector_of({5}));
      for (const Tensor& risky : {x * x * x, log(x), cast(x * 1e6, DType::int8), reciprocal(x)}) {
        attempt([&] { session->get(risky); });
        attempt([&] {
          session->save("risky", {{"x", session->share(risky)}, {"mine", mine * mine}});
        });
        attempt([&] { session->get(session->load("risky").at("x")); });
        attempt(
            [&] { EXPECT_THAT(session->get(session->load("risky").at("mine")), IsNear({25})); });
        attempt([&] { session->move(session->share(x) * session->share(risky), "alice"); });
        attempt([&] { EXPECT_THAT(session->get(mine + 1), IsNear({6})); });
      }
      const Statistics costs = session->statistics();
      for (const PhaseCost* cost : {&costs.input, &costs.compute, &costs.output}) {
        for (const auto& [role, bytes] : cost->bytes_sent)
          transcript += fmt::format("{} {}\n", cost->rounds, bytes);
      }
      transcripts.insert(transcript);
    }
    EXPECT_THAT(transcripts, ElementsAre(Not(HasSubstr("the guard found"))));
  }
}

/// A client with code of its own asks for its own value, from a request that also checks alice's.
TEST_P(Policy, TheGuardsBitHasTheSourcesOfItsWholeRequest) {
  start({.guard = true});
  const auto client =
      client::Client::start(std::make_shared<client::RemoteWorkers>(cluster->client("analyst")));
  client->ask(worker::Open{0, {"secret", DType::float64, {3}}, 1, "1"});
  client->ask(worker::Open{1, {"open", DType::float64, {3}}, 1, "1"});
  const Plan both =
      Plan::trace({{"secret", DType::float64, {3}, "x"}, {"open", DType::float64, {3}, "x"}},
                  [](const NamedTensors& in) -> NamedTensors {
                    return {{"a", in.at("open") + 1}, {"b", log(in.at("secret") - 40)}};
                  },
                  {"x"});
  EXPECT_THAT([&] { client->ask(worker::Compute{both, {0, 1}, {2}, true}); }, forbidden);
  client->ask(worker::Compute{both, {0, 1}, {2, 3}, false});
  const Plan same = Plan::trace({{"x", DType::float64, {3}, "x"}},
                                [](const NamedTensors& in) -> NamedTensors {
                                  return {{"y", in.at("x")}};
                                },
                                {"x"});
  EXPECT_THAT([&] { client->ask(worker::Compute{same, {2}, {}, true}); }, forbidden);
  expect_no_release();
}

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

/// What the client sends and gets for a tensor of zeros.
TEST_P(Policy, EachShareOfTheClientsIsUniformAndNew) {
  start();
  const auto client =
      client::Client::start(std::make_shared<client::RemoteWorkers>(cluster->client("analyst")));
  const worker::Port port{"", DType::int64, {4096}};
  const ring::RingTensor zeros = ring::RingTensor::zeros(client->roster().ring(), {4096});
  const Plan same = Plan::trace({{"x", port.dtype, port.dims, "x"}},
                                [](const NamedTensors& in) -> NamedTensors {
                                  return {{"y", in.at("x")}};
                                },
                                {"x"});
  std::vector<Buffer> seen;
  for (const worker::Id id : {0, 1}) {
    const std::vector<worker::Data> data = client->deal({&zeros, 1}, plan::on_shares);
    client->ask(worker::Bring{id, port}, data);
    const std::vector<worker::Reply> replies =
        client->ask(worker::Compute{same, {0}, {}, true}, {}, {port});
    EXPECT_EQ(client->assemble(replies, {port})[0].to_vector<int>(), std::vector<int>(4096));
    for (RoleId role; role.index < std::ssize(data); ++role.index) {
      const bool is_holder = client->roster().is_holder(role);
      EXPECT_EQ(data[role.index][0].size() > 0, is_holder);
      ASSERT_EQ(replies[role.index].terms.size(), is_holder ? 1 : 0);
      if (is_holder) seen.insert(seen.end(), {data[role.index][0], replies[role.index].terms[0]});
    }
  }
  std::set<std::uint64_t> words;
  std::size_t count = 0, ones = 0;
  for (const Buffer& bytes : seen) {
    const ring::RingTensor all =
        unpack(bytes, zeros.ring(), {static_cast<std::int64_t>(bytes.size() / 8)});
    for (const std::uint64_t word : all.words<std::uint64_t>()) {
      words.insert(word);
      count += 1;
      ones += std::popcount(word);
    }
  }
  EXPECT_EQ(words.size(), count);
  EXPECT_NEAR(static_cast<double>(ones) / static_cast<double>(count), 32, 0.2);
}

}  // namespace
}  // namespace tercet::testing
