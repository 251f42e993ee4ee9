// What workers keep on disk, across restarts, crashes and releases.

#include <gmock/gmock.h>

#include "base/files.h"
#include "base/require.h"
#include "committee/share_store.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "tercet/tercet.h"
#include "worker/cluster.h"

namespace tercet::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::SizeIs;

class Stores : public ::testing::TestWithParam<std::string> {
 protected:
  Stores() {
    cluster.start();
    session = cluster.connect("owner");
    save(1);
  }

  void save(double value) {
    session->save("kept", {{"x", session->share(Array({64}, std::vector(64, value)))}});
  }
  Array load() { return session->get(max(session->load("kept").at("x"))); }

  /// The files of each worker's shares, with their contents.
  std::map<fs::path, std::string> backup(const std::vector<std::string>& workers) const {
    std::map<fs::path, std::string> files;
    for (const std::string& worker : workers) {
      for (const fs::path& file : cluster.share_files(worker))
        files[file] = read_file(file, "shares");
    }
    return files;
  }
  static void restore(const std::map<fs::path, std::string>& files) {
    for (const auto& [file, contents] : files) write_file(file, contents);
  }

  std::vector<std::uint64_t> words_of(const std::string& worker) const {
    const committee::ShareStore store(cluster.path(worker + ".store"),
                                      [](const std::string& text) { FAIL() << text; });
    std::vector<std::uint64_t> words;
    for (const committee::ShareStore::Entry& saved :
         store.find([](const committee::Saved&) { return true; })) {
      for (const ring::RingTensor& part : saved->tensors.at(0).parts)
        std::ranges::copy(part.words<std::uint64_t>(), std::back_inserter(words));
    }
    return words;
  }

  Cluster cluster{{.protocol = GetParam(), .range = ValueRange::network}};
  std::optional<Session> session;
};

INSTANTIATE_TEST_SUITE_P(Workers, Stores, ::testing::Values("beaver", "replicated"),
                         [](const auto& test) { return test.param; });

TEST_P(Stores, ARefreshLeavesNoWordOfTheOldShares) {
  for (const std::string& holder : session->holders()) {
    std::vector<std::uint64_t> words = words_of(holder);
    session->refresh("kept");
    std::ranges::copy(words_of(holder), std::back_inserter(words));
    EXPECT_EQ(std::set(words.begin(), words.end()).size(),
              GetParam() == "beaver" ? 2 * 64 : 4 * 64);
    ASSERT_THAT(cluster.share_files(holder), SizeIs(1));
    EXPECT_EQ(fs::status(cluster.share_files(holder)[0]).permissions(),
              fs::perms::owner_read | fs::perms::owner_write);
  }
  cluster.restart();
  EXPECT_THAT(load(), IsNear({1}));
}

TEST_P(Stores, ACrashInTheMiddleOfASaveLosesNothing) {
  const auto old = backup(cluster.workers());
  save(2);

  // All wrote the new generation, and none had deleted the old one.
  restore(old);
  cluster.restart();
  EXPECT_THAT(load(), IsNear({2}));
  EXPECT_THAT(cluster.share_files("alice"), SizeIs(1));

  // bob never wrote the new one.
  fs::remove(cluster.share_files("bob").at(0));
  restore(old);
  cluster.restart();
  EXPECT_THAT(load(), IsNear({1}));
  session->refresh("kept");
  EXPECT_EQ(session->saved().at(0).epoch, 3);
  EXPECT_THAT(cluster.share_files("alice"), SizeIs(1));
  EXPECT_THAT(load(), IsNear({1}));
}

TEST_P(Stores, SharesThatDoNotBelongTogetherAreRefused) {
  const auto old = backup({"bob"});
  session->refresh("kept");
  fs::remove(cluster.share_files("bob").at(0));
  restore(old);
  cluster.restart();
  EXPECT_THAT([&] { load(); }, IsRefused("they are of different generations"));

  std::string contents = old.begin()->second;
  contents[contents.size() / 2] ^= 1;
  write_file(old.begin()->first, contents);
  cluster.restart();
  EXPECT_THAT(cluster.log("bob"), HasSubstr("it is damaged"));
  EXPECT_THAT([&] { load(); }, IsRefused("bob lacks them"));
  save(3);
  EXPECT_THAT(load(), IsNear({3}));
}

TEST_P(Stores, AWorkerThatCannotWriteLeavesTheOldSharesEverywhere) {
  fs::rename(cluster.path("bob.store"), cluster.path("away"));
  EXPECT_THAT([&] { save(2); }, IsRefused("bob refused: it cannot write to its store"));
  EXPECT_THAT([&] { load(); }, Fails(Failure::peer, "bob stopped"));  // nor can it log a release
  fs::rename(cluster.path("away"), cluster.path("bob.store"));
  cluster.restart();
  EXPECT_THAT(cluster.share_files("alice"), SizeIs(1));
  EXPECT_THAT(load(), IsNear({1}));
}

/// The sample has the files and stores of three workers under `beaver`.
TEST(StoreFormats, Version1StillOpens) {
  Cluster cluster;
  cluster.adopt(fs::path(TERCET_TEST_DATA) / "formats" / "workers-v1");
  cluster.start();
  Session session = cluster.connect();
  EXPECT_THAT(session.get(session.load("kept").at("x")), IsNear({1.5, -2}));
  EXPECT_THAT(session.query("double", {{"x", vector_of({3, 4})}}).at("y"), IsNear({6, 8}));

  // It was approved for two runs, and has had one.
  const Plan plan = Plan::load(cluster.path("proposal.json"));
  EXPECT_THAT(session.run(plan).at("total"), IsNear({137}));
  EXPECT_THAT([&] { session.run(plan); }, IsRefused("none is left"));
  const std::vector<std::string> releases = cluster.releases("alice");
  const auto but_time = [](const std::string& line) {
    return line.substr(line.find("\"request\""));
  };
  EXPECT_EQ(but_time(releases.front()), but_time(releases.back()));
}

/// Version 1 of `runs` has no checksum, and its proposals name no contents.
TEST(StoreFormats, Version1GivesNoRunBackAndItsApprovalsEndWithTheData) {
  Cluster cluster;
  cluster.adopt(fs::path(TERCET_TEST_DATA) / "formats" / "workers-v1");
  write_file(cluster.path("alice.store/runs"), "tercet runs 1\n");
  cluster.start();
  const auto run = [&] { return cluster.connect().run(Plan::load(cluster.path("proposal.json"))); };
  const std::string ages = read_file(cluster.path("ages.csv"), "table");
  write_file(cluster.path("ages.csv"), "age\n31\n47\n60\n");
  cluster.restart();
  EXPECT_THAT(run, IsRefused("alice/ages has changed"));
  write_file(cluster.path("ages.csv"), ages);
  cluster.restart();
  EXPECT_THAT(run().at("total"), IsNear({137}));
  EXPECT_THAT(run, IsRefused("none is left"));
}

/// The sample has two versions of a served plan, a plan with one of two runs left, and a federation
/// whose second round has the first one's model and other clients.
TEST(StoreFormats, Version2StillOpens) {
  Cluster cluster;
  cluster.adopt(fs::path(TERCET_TEST_DATA) / "formats" / "workers-v2");
  cluster.start();
  Session session = cluster.connect();
  const NamedArrays x{{"x", vector_of({3, 4})}};
  EXPECT_THAT(session.query("scale", x).at("y"), IsNear({9, 12}));
  session.rollback("scale");
  EXPECT_EQ(session.query("scale", x).version, 1);
  EXPECT_THAT(session.query("scale", x).at("y"), IsNear({6, 8}));

  const Plan plan = Plan::load(cluster.path("proposal.json"));
  EXPECT_THAT(session.run(plan).at("total"), IsNear({137}));
  EXPECT_THAT([&] { session.run(plan); }, IsRefused("none is left"));

  Federation federation(session, "study");
  EXPECT_EQ(federation.status().most_samples, 100);
  EXPECT_THAT([&] { federation.close(); }, IsRefused("have been averaged before"));
}

TEST(Store, TakesNoLongerForANameAmongMany) {
  committee::ShareStore store;
  for (int i = 0; i < 1000; ++i)
    store.add({.name = fmt::format("n{}", i), .owner = {"owner", "key"}, .bytes = 10});
  int looks = 0;
  const auto any = [&](const committee::Saved& /*saved*/) { return ++looks > 0; };
  EXPECT_THAT(store.find("n7", any), SizeIs(1));
  store.remove("n7", any);
  EXPECT_EQ(looks, 2);
  EXPECT_EQ(store.bytes_of("key"), 9990);
}

}  // namespace
}  // namespace tercet::testing
