// Federated rounds: the average, who may do what, and what survives dropouts and crashes.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <future>
#include <random>

#include "base/files.h"
#include "client/client.h"
#include "client/remote_workers.h"
#include "committee/codec.h"
#include "ring/encoding.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "tercet/tercet.h"
#include "worker/cluster.h"
#include "worker/wire.h"

namespace tercet::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

/// Three units of the default 23 fractional bits, and half of one for encoding.
constexpr double tolerance = 3.5 / (1 << 23);

std::string clinic(int number) { return fmt::format("clinic{}", number); }

class Rounds : public ::testing::TestWithParam<std::string> {
 protected:
  Rounds() {
    cluster.start();
    options.minimum = 3;
    for (int i = 0; i < 8; ++i) options.clients.push_back(clinic(i));
    round = as("owner").open(model, options);
  }

  Federation as(const std::string& client) const { return {cluster.connect(client), "study"}; }
  void report(int number, const std::vector<double>& change, std::int64_t samples = 1) const {
    as(clinic(number)).report(round, {{"w", vector_of(change)}}, samples);
  }
  void report_three() const {
    for (int i = 0; i < 3; ++i) report(i, {1.0 * i, -1});
  }
  std::vector<fs::path> files(const std::string& worker) const {
    std::vector<fs::path> found;
    for (const fs::directory_entry& file :
         fs::directory_iterator(cluster.path(worker + ".store"))) {
      if (file.path().extension() == ".round") found.push_back(file.path());
    }
    return found;
  }
  void copy_store(const std::string& from, const std::string& to) const {
    fs::copy(cluster.path(from), cluster.path(to),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }

  Cluster cluster{{.protocol = GetParam(), .ring_bits = 64}};
  const NamedArrays model{{"count", Array::scalar(std::int8_t{-3})},
                          {"w", Array({2}, std::vector{0.1F, -1e-30F})}};
  RoundOptions options;
  Round round;
};

class RoundRules : public Rounds {};

bool has_rounds(const protocols::ProtocolInfo& info) {
  return info.is_private() && !info.catches_cheating;
}

INSTANTIATE_TEST_SUITE_P(, Rounds, ::testing::ValuesIn(protocols::protocol_names(has_rounds)),
                         [](const auto& x) { return x.param; });
INSTANTIATE_TEST_SUITE_P(, RoundRules, ::testing::Values("beaver"));

TEST_P(Rounds, AverageByTheSamplesOverTheirWholeRange) {
  const Round fetched = as(clinic(0)).fetch();
  EXPECT_EQ(fetched.model.at("w").to_vector<float>(), model.at("w").to_vector<float>());
  EXPECT_EQ(fetched.model.at("count").dtype(), DType::int8);

  std::mt19937_64 random(9);
  std::vector<Federation> clinics;
  clinics.reserve(options.clients.size());
  for (const std::string& name : options.clients) clinics.push_back(as(name));
  Federation owner = as("owner");
  for (std::int64_t most = 1; most <= round.most_samples; most *= 8) {
    long double sum = 0, count = 0;
    for (Federation& client : clinics) {
      const std::int64_t samples =
          most == round.most_samples ? most : 1 + static_cast<std::int64_t>(random() % most);
      const double change = std::uniform_real_distribution<double>(-256, 256)(random);
      client.report(round, {{"w", vector_of({change, -256})}}, samples);
      sum += static_cast<long double>(samples) * change;
      count += samples;
    }
    // The inverse of the count has 30 bits, which matters only at such sizes.
    EXPECT_THAT(owner.close().at("w"),
                IsNear({static_cast<double>(sum / count), -256}, tolerance + 256.0 / (1 << 30)));
    round = owner.open(model, options);
  }
  EXPECT_EQ(round.number, 11);
}

TEST_P(Rounds, SurviveRestartsAndHaveOneAverage) {
  report(0, {1, 2}, 1);
  report(1, {4, -2}, 2);
  cluster.restart();
  EXPECT_THAT([&] { report(1, {0, 0}); }, IsRefused("clinic1 has already reported"));
  report(2, {-1, 0.001}, 5);
  const std::vector<double> average = as("owner").close().at("w").to_vector<double>();
  EXPECT_THAT(vector_of(average), IsNear({0.5, -1.995 / 8}, tolerance));

  cluster.restart();
  EXPECT_THAT([&] { report(3, {9, 9}); }, IsRefused("round 1 of study is closed"));
  cluster.connect("owner").refresh("study");
  for (int i = 0; i < 5; ++i) EXPECT_EQ(as("owner").close().at("w").to_vector<double>(), average);
  EXPECT_THAT(cluster.releases("alice").back(), HasSubstr(R"("request":"average")"));
  EXPECT_THAT(cluster.releases("alice").back(), HasSubstr("an input of clinic2"));
}

TEST_P(RoundRules, BadReportsAreRefusedAndSpoilNothing) {
  const NamedArrays change{{"w", vector_of({1, 1})}};
  EXPECT_THAT([&] { as("mallory").fetch(); }, IsRefused("mallory is not enrolled"));
  EXPECT_THAT([&] { as("owner").report(round, change, 1); }, IsRefused("is not enrolled in it"));
  EXPECT_THAT(
      [&] {
        report(0, {1, 2, 3});
      },
      IsRefused(R"(has "w" [3] where the round's model has "w" [2])"));
  EXPECT_THAT([&] { as(clinic(0)).report(round, {}, 1); }, IsRefused("has nothing where"));
  EXPECT_THAT([&] { report(0, {1, 257}); }, IsRefused("at [1] is NaN, or larger than"));
  EXPECT_THAT([&] { report(0, {NAN, 0}); }, IsRefused("at [0] is NaN"));
  EXPECT_THAT([&] { report(0, {1, 1}, 0); }, IsRefused("samples must be from 1"));
  EXPECT_THAT([&] { report(0, {1, 1}, round.most_samples + 1); }, IsRefused("samples must be"));
  report_three();
  EXPECT_THAT(as("owner").close().at("w"), IsNear({1, -1}, tolerance));

  as("owner").open(model, options);
  EXPECT_THAT([&] { report(3, {1, 1}); }, IsRefused("that round of study is over"));
  EXPECT_THAT(as(clinic(3)).status().reported, SizeIs(0));
}

TEST_P(RoundRules, NothingButAnAverageOfEnoughClientsLeaves) {
  report(0, {1, 1});
  report(1, {1, 1});
  EXPECT_THAT([&] { as("owner").close(); }, IsRefused("has 2 report(s), and needs 3"));
  for (const std::string client : {"owner", "clinic0"}) {
    Session session = cluster.connect(client);
    EXPECT_THAT([&] { session.load("study"); }, IsRefused("gives only its average"));
    EXPECT_THAT([&] { session.query("study", {}); }, IsRefused("is not served"));
  }
  report(2, {1, 1});
  EXPECT_THAT([&] { as(clinic(0)).close(); }, IsRefused("only owner may close"));
  EXPECT_THAT([&] { as(clinic(0)).open(model, options); }, IsRefused("belongs to owner"));
  EXPECT_THAT([&] { as("owner").open(model, options); }, IsRefused("is still open"));
  EXPECT_THAT(cluster.releases("alice"), Each(HasSubstr(R"("request":"fetch")")));

  cluster.connect("owner").erase("study");
  const auto open = [&](const std::vector<std::string>& clients, std::int64_t minimum) {
    return [=, this] { as("owner").open(model, {clients, minimum}); };
  };
  EXPECT_THAT(open(options.clients, 2), IsRefused("the limit fewest_reports is 3"));
  EXPECT_THAT(open(options.clients, 9), IsRefused("from 2 to the 8 client(s)"));
  EXPECT_THAT(open({"clinic0", "clinic0", "clinic0"}, 3), IsRefused("each client once"));
  EXPECT_THAT(open({"clinic0", "clinic1", "*"}, 3), IsRefused("by name"));
  EXPECT_THAT(open({"clinic0", "clinic1", "nobody"}, 3), IsRefused("there is no client"));
}

TEST_P(RoundRules, AClientThatReachesOnlySomeWorkersIsLeftOutByAll) {
  const std::string request = committee::encode(
      worker::Request(worker::Report{"study", round.id, {{"w", DType::float64, {2}}}}));
  const std::vector<std::size_t> sizes{16, 24, 0};  // a seed, a share, and nothing
  for (std::size_t reached = 1; reached < sizes.size(); ++reached) {
    std::vector<Buffer> messages;
    messages.reserve(reached);
    for (std::size_t i = 0; i < reached; ++i)
      messages.push_back(committee::buffer_of(committee::encode(
          worker::Message{{}, request, {committee::buffer_of(std::string(sizes[i], 'x'))}})));
    client::RemoteWorkers workers(cluster.client(clinic(0)));
    EXPECT_THROW(workers.exchange_messages(messages, 0), std::out_of_range);
  }
  EXPECT_THAT(as("owner").status().reported, SizeIs(0));
  report_three();
  EXPECT_THAT(as("owner").close().at("w"), IsNear({1, -1}, tolerance));
}

TEST_P(RoundRules, AReportThatOnlySomeWorkersWroteDownDoesNotCount) {
  report_three();
  for (const std::string& worker : cluster.workers())
    copy_store(worker + ".store", worker + ".before");
  report(3, {100, 100});
  // As if bob had died before it wrote: nobody would then have deleted the older record.
  fs::remove(files("bob").at(0));
  for (const std::string& worker : cluster.workers())
    copy_store(worker + ".before", worker + ".store");
  cluster.restart();
  EXPECT_THAT(as("owner").status().reported, ElementsAre("clinic0", "clinic1", "clinic2"));
  report(3, {5, -1});
  EXPECT_THAT(as("owner").close().at("w"), IsNear({2, -1}, tolerance));
  EXPECT_THAT(files("alice"), SizeIs(1));
}

TEST_P(RoundRules, NothingIsOpenedUntilEveryWorkerHasWrittenTheRoundOff) {
  report_three();
  copy_store("bob.store", "bob.before");
  for (const std::string worker : {"bob", "provider"}) {
    fs::rename(cluster.path(worker + ".store"), cluster.path("away"));
    EXPECT_THAT([&] { as("owner").close(); }, IsRefused(worker + " refused: it cannot write"));
    EXPECT_THAT(cluster.releases("alice"), Each(HasSubstr(R"("request":"fetch")")));
    fs::rename(cluster.path("away"), cluster.path(worker + ".store"));
  }
  as("owner").close();

  // One worker's old store does not open it again.
  fs::remove(files("bob").at(0));
  copy_store("bob.before", "bob.store");
  cluster.restart();
  EXPECT_THAT([&] { report(3, {1, 1}); }, IsRefused("do not belong together"));
  EXPECT_THAT([&] { as("owner").close(); }, IsRefused("do not belong together"));
}

TEST_P(RoundRules, OneModelIsNeverAveragedOverTwoSetsOfClients) {
  report_three();
  report(3, {5, 3});
  as("owner").close();

  // Neither a restart, another name, nor another type or counter makes it a new model.
  cluster.connect("owner").erase("study");
  cluster.restart();
  const NamedArrays same{{"count", Array::scalar(4)}, {"w", model.at("w").astype(DType::float64)}};
  Federation lead(cluster.connect("owner"), "retry");
  const Round retry = lead.open(same, options);
  const auto report_again = [&](int number) {
    Federation(cluster.connect(clinic(number)), "retry")
        .report(retry, {{"w", vector_of({1, 1})}}, 1);
  };
  for (int i = 0; i < 3; ++i) report_again(i);
  EXPECT_THAT([&] { lead.close(); }, IsRefused("the two differ in clinic3"));
  report_again(3);
  EXPECT_THAT(lead.close().at("w"), IsNear({1, 1}, tolerance));

  round = as("owner").open({{"w", vector_of({2, 0})}}, options);
  report_three();
  EXPECT_THAT(as("owner").close().at("w"), IsNear({1, -1}, tolerance));
}

/// A client with code of its own sends any weighted change, in units of 2^-23, and any samples.
TEST_P(Rounds, WorkersRefuseAReportOutsideTheLimits) {
  cluster.connect("owner").erase("study");
  round = as("owner").open(model, {options.clients, 3, 256, 1000});
  const auto client =
      client::Client::start(std::make_shared<client::RemoteWorkers>(cluster.client(clinic(0))));
  const auto send = [&](std::int64_t weighted, std::int64_t samples) {
    return [=, this] {
      const ring::RingTensor elements =
          ring::encode(Array({3}, std::vector<std::int64_t>{0, weighted, samples}),
                       ring::Ring::bits(64), 0, ring::whole_ring, "");
      client->ask(
          worker::Report{"study", round.id, {{"w", DType::float64, {2}}}, std::string(64, 'a')},
          client->deal({&elements, 1}, plan::on_shares));
    };
  };
  const std::int64_t largest = std::int64_t{256} << 23;
  const auto outside = IsRefused("samples are not from 1 to 1000, or a change is past");
  for (const std::int64_t samples : Shape{0, -1, 1001, INT64_MIN, INT64_MAX})
    EXPECT_THAT(send(0, samples), outside) << samples;
  for (const std::int64_t weighted : Shape{2 * largest + 1, -2 * largest - 1, INT64_MIN, INT64_MAX})
    EXPECT_THAT(send(weighted, 2), outside) << weighted;
  EXPECT_THAT([&] { report(1, {0, 0}, 1001); }, IsRefused("samples must be from 1 to 1000"));

  send(-2 * largest, 2)();
  report(1, {0, 256}, 1000);
  report(2, {0, 0}, 22);
  EXPECT_THAT(as("owner").close().at("w"), IsNear({0, 249.5}, 1e-6));
}

TEST_P(Rounds, ClientsReportAtOnce) {
  std::vector<std::future<void>> reports;
  reports.reserve(8);
  for (int i = 0; i < 8; ++i) {
    reports.push_back(std::async(std::launch::async, [this, i] {
      as(clinic(i)).fetch();
      report(i, {1.0 * i, 2});
    }));
  }
  for (std::future<void>& one : reports) one.get();
  EXPECT_THAT(as("owner").close().at("w"), IsNear({3.5, 2}, tolerance));
}

/// What a holder stores is all that it has seen of the model, the changes and the samples.
TEST_P(Rounds, EachHoldersRecordIsUniformAndNew) {
  constexpr std::size_t size = 20'000;
  const NamedArrays zeros{{"w", vector_of(std::vector<double>(size))}};
  std::set<std::string> seen;
  for (int i = 0; i < 2; ++i) {
    cluster.connect("owner").erase("study");
    as(clinic(0)).report(as("owner").open(zeros, options), zeros, 1);
    for (const std::string& worker : cluster.workers()) {
      if (worker == "provider") {
        EXPECT_THAT(files(worker), SizeIs(0));
        continue;
      }
      const std::string record = read_file(files(worker).at(0), "round");
      ASSERT_GT(record.size(), 16 * size);
      EXPECT_LT(std::ranges::count(record, '\0'), record.size() / 256 + 1200);
      EXPECT_TRUE(seen.insert(record.substr(record.size() - 8 * size, 16)).second);
    }
  }
}

/// The sample has an open round under `beaver`, in which two of three clinics have reported.
TEST(RoundFormats, Version1StillOpens) {
  Cluster cluster;
  cluster.adopt(fs::path(TERCET_TEST_DATA) / "formats" / "round-v1");
  cluster.start();
  Federation client(cluster.connect("clinic2"), "study");
  const Round round = client.fetch();
  EXPECT_THAT(round.model.at("w"), IsNear({1.5, -2}, 0));
  EXPECT_THAT(round.reported, ElementsAre("clinic0", "clinic1"));
  client.report(round, {{"w", vector_of({-1, 0})}}, 5);
  EXPECT_THAT(Federation(cluster.connect("owner"), "study").close().at("w"),
              IsNear({0.5, -0.25}, tolerance));
}

TEST(Difference, TakesAnyFloatingTypeAndLeavesOutTheRest) {
  const NamedArrays start{{"half", vector_of({1000, 0.5}).astype(DType::float16)},
                          {"steps", Array::scalar(3)}};
  const NamedArrays trained{{"half", vector_of({1000.25, 0.25})}, {"steps", Array::scalar(9)}};
  const NamedArrays change = difference(trained, start);
  ASSERT_THAT(change, SizeIs(1));
  EXPECT_THAT(change.at("half"), IsNear({0.25, -0.25}, 0));
  const NamedArrays next = apply_difference(start, change);
  EXPECT_EQ(next.at("half").dtype(), DType::float16);
  EXPECT_THAT(next.at("half"), IsNear({1000, 0.25}, 0));
  EXPECT_THAT(next.at("steps"), IsNear({3}, 0));
  EXPECT_THAT([&] { difference(change, start); }, IsRefused("the trained model has no \"steps\""));
  EXPECT_THAT([&] { apply_difference(start, {}); }, IsRefused("every floating array"));
  EXPECT_THAT(
      [&] {
        apply_difference(start, {{"half", vector_of({1})}});
      },
      IsRefused("the shape [2]"));
}

}  // namespace
}  // namespace tercet::testing
