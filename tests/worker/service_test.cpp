// Workers as a service: bad requests, limits, clients and workers that go, and many queries.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <future>
#include <random>

#include "base/files.h"
#include "base/require.h"
#include "client/remote_workers.h"
#include "committee/codec.h"
#include "committee/handshake.h"
#include "net/connect/pending_link.h"
#include "net/connect/tcp_connector.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "tercet/tercet.h"
#include "worker/cluster.h"
#include "worker/wire.h"

namespace tercet::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Clock = std::chrono::steady_clock;

/// A client with code of its own.
class RawClient {
 public:
  explicit RawClient(const Cluster& cluster) : workers_(cluster.client("mallory")) {}

  /// The refusal. The last worker gets `for_last`, if that is given.
  std::string send(const std::string& request, const worker::Data& data = {},
                   const std::string& for_last = "") {
    std::vector<Buffer> messages(
        3, committee::buffer_of(committee::encode(worker::Message{{}, request, data})));
    if (!for_last.empty())
      messages.back() =
          committee::buffer_of(committee::encode(worker::Message{{}, for_last, data}));
    return workers_.exchange_messages(messages, 1 << 20).at(0).refusal;
  }
  std::string ask(const worker::Request& request, const worker::Data& data = {}) {
    return send(committee::encode(request), data);
  }
  client::RemoteWorkers& workers() { return workers_; }

 private:
  client::RemoteWorkers workers_;
};

Plan function_of(const Dims& dims, const std::function<Tensor(const Tensor&)>& function) {
  return Plan::trace({{"x", DType::float64, dims, "client"}},
                     [&](const NamedTensors& in) -> NamedTensors {
                       return {{"y", function(in.at("x"))}};
                     },
                     {"client"});
}

void expect_service(Session& session) {
  const Tensor x = session.share(vector_of({1.5, -2}));
  EXPECT_THAT(session.get(relu(x * x * x)), IsNear({3.375, 0}));
}

TEST(Service, RefusesMalformedRequestsAndForeignHandles) {
  Cluster cluster;
  cluster.start();
  Session honest = cluster.connect();
  const Tensor theirs = honest.share(vector_of({7}));  // its number is 0
  RawClient raw(cluster);
  const Plan same = function_of({1}, std::identity());
  const std::string reveal =
      committee::encode(worker::Request(worker::Compute{same, {0}, {}, true}));

  EXPECT_THAT(raw.send(reveal), HasSubstr("this session has no tensor 0"));
  EXPECT_THAT(raw.ask(worker::Move{0, 1, 1}), HasSubstr("this session has no tensor 0"));
  EXPECT_THAT(raw.ask(worker::Save{"x", {"x"}, {0}}), HasSubstr("this session has no tensor 0"));
  EXPECT_THAT(raw.ask(worker::Compute{same, {}, {}, true}), HasSubstr("does not match its plan"));
  EXPECT_THAT(raw.ask(worker::Compute()), HasSubstr("does not match its plan"));
  EXPECT_THAT(raw.ask(worker::Bring{0, {"", DType::int64, {3}}}, {Buffer()}),
              HasSubstr("came as 0 bytes"));
  EXPECT_THAT(raw.ask(worker::Bring{0, {"", DType::int64, {0}}, 4}, {Buffer()}),
              HasSubstr("only to a holder"));
  EXPECT_THAT(raw.ask(worker::Run{same, {"x"}}), HasSubstr("proposed for another session"));
  EXPECT_THAT(raw.send(reveal, {}, committee::encode(worker::Request(worker::Erase{"x"}))),
              HasSubstr("the workers were sent different requests"));

  std::mt19937 random(1);
  for (std::size_t size = 1; size < reveal.size(); size += 7) {
    EXPECT_THAT(raw.send(reveal.substr(0, size)), HasSubstr("cannot read the request"));
    std::string damaged = reveal;
    damaged[size] = static_cast<char>(random());
    EXPECT_NE(raw.send(damaged), "");
  }
  EXPECT_EQ(raw.ask(worker::List()), "");

  const std::vector<Buffer> garbage(3, committee::buffer_of("garbage"));
  EXPECT_THAT([&] { raw.workers().exchange_messages(garbage, 0); },
              IsRefused("cannot read a message"));
  EXPECT_THAT(honest.get(theirs), IsNear({7}));
}

TEST(Service, RefusesQuicklyWhatPassesItsLimits) {
  Cluster cluster({.range = ValueRange::network});
  cluster.configure("bob",
                    "[limits]\nmemory_mib = 64\nrequest_mib = 0.25\ninstructions = 500\n"
                    "operations = 1e9\nstore_mib = 1\nsessions_per_client = 2");
  cluster.start();
  Session session = cluster.connect(), other = cluster.connect("owner");
  const Tensor x = session.share(vector_of({1}));
  const auto zeros = [](std::int64_t count) { return Array({count}, std::vector<float>(count)); };
  const auto past = [](const std::string& limit) { return IsRefused("the limit " + limit); };
  const auto getting = [&](const Tensor& value) { return [&, value] { session.get(value); }; };
  const std::int64_t huge = std::int64_t{1} << 36;

  const Clock::time_point start = Clock::now();
  EXPECT_THAT(getting(sum(broadcast_to(x, {huge}))), past("memory_mib"));
  EXPECT_THAT(getting(sum(broadcast_to(constant(vector_of({1})), {huge})) + x), past("memory_mib"));
  EXPECT_THAT(getting(transpose(broadcast_to(x, {huge, 0}))), past(""));
  EXPECT_THAT(getting(max_pool(reshape(x, {1, 1, 1, 1}), {1 << 20, 1 << 20},
                               {{.pads_before = {(1 << 20) - 1, (1 << 20) - 1}}})),
              past(""));
  const Tensor square = broadcast_to(x, {1200, 1200});
  EXPECT_THAT(getting(sum(matmul(square, square))), past(""));
  EXPECT_THAT(getting(sum(sort(broadcast_to(x, {100'000})))), past("operations"));
  Tensor chain = x;
  for (int i = 0; i < 600; ++i) chain = chain + x;
  EXPECT_THAT(getting(chain), past("instructions"));
  EXPECT_THAT(getting(x + constant(zeros(100'000))), past("request_mib"));
  EXPECT_THAT([&] { session.share(zeros(3'000'000)); }, IsRefused("the limits of bob allow"));
  const Tensor large = session.share(zeros(1'500'000));
  EXPECT_THAT([&] { session.share(zeros(1'500'000)); }, past("memory_mib"));
  EXPECT_THAT([&] { session.save("large", {{"x", large}}); }, past("store_mib"));
  const Session second = cluster.connect();
  EXPECT_THAT([&] { cluster.connect(); }, past("sessions_per_client"));
  EXPECT_LT(Clock::now() - start, 10s);
  EXPECT_LT(cluster.metric("bob", "process_resident_memory_bytes"), 200 << 20);
  expect_service(other);
  EXPECT_THAT(session.get(x + 1), IsNear({2}));
}

TEST(Service, ReadsALargeMalformedPlanInLittleTime) {
  std::string text = R"({"instructions":[{})";
  while (text.size() < 4 << 20) text += ",{}";
  const Clock::time_point start = Clock::now();
  EXPECT_THAT([&] { Plan::from_json(text + "]}"); }, IsRefused("not a Tercet plan"));
  EXPECT_LT(Clock::now() - start, 10s);
}

TEST(Service, LimitsTheRateOfEachClientApart) {
  Cluster cluster;
  cluster.configure("alice", "[limits]\nrequests_per_second = 10");
  cluster.start();
  Session session = cluster.connect(), other = cluster.connect("owner");
  EXPECT_THAT(
      [&] {
        for (int i = 0; i < 1000; ++i) session.saved();
      },
      IsRefused("alice refused: analyst has passed the limit requests_per_second"));
  expect_service(other);
  std::this_thread::sleep_for(500ms);
  expect_service(session);
}

TEST(Service, FreesWhatIsDroppedAndAllOfAClientThatVanishes) {
  Cluster cluster;
  cluster.start();
  const auto all_have = [&](const std::string& metric, int count) {
    return eventually([&] {
      return std::ranges::all_of(cluster.workers(), [&](const std::string& worker) {
        return cluster.metric(worker, metric) == count;
      });
    });
  };
  const pid_t child = fork();
  if (child == 0) {
    Session session = cluster.connect("owner");
    const Tensor x = session.send(vector_of({1}), "alice"), y = session.share(x);
    pause();
  }
  ASSERT_TRUE(all_have("tercet_tensors", 2));
  Session session = cluster.connect();
  std::optional<Tensor> x = session.share(vector_of({1}));
  const std::optional<Tensor> kept = session.share(vector_of({2}));
  EXPECT_TRUE(all_have("tercet_tensors", 4));
  x.reset();
  EXPECT_TRUE(all_have("tercet_tensors", 3));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_TRUE(all_have("tercet_tensors", 1));
  session = Session::local();
  EXPECT_TRUE(all_have("tercet_tensors", 0));
  EXPECT_TRUE(all_have("tercet_sessions", 0));
  EXPECT_EQ(cluster.metric("alice", "tercet_failed_sessions_total"), 1);
}

TEST(Service, ConnectionsWithoutAKeyNeitherStopNorStallIt) {
  Cluster cluster;
  cluster.start();
  std::vector<net::TcpConnection> connections(400);
  for (net::TcpConnection& connection : connections) {
    connection = net::dial_tcp(cluster.address("alice"), Clock::now() + 20s);
    ASSERT_EQ(connection.problem, "");
  }
  for (int i = 0; i < 400; i += 10)
    send(connections[i].socket.number(), "GET / HTTP/1.0\r\n\r\n", 18, MSG_NOSIGNAL);
  const Clock::time_point start = Clock::now();
  Session session = cluster.connect();
  expect_service(session);
  EXPECT_LT(Clock::now() - start, 5s);
}

TEST(Service, HasHealthAndMetricsOnlyIfAsked) {
  Cluster cluster;
  std::string file = read_file(cluster.path("bob.toml"), "worker's file");
  write_file(cluster.path("bob.toml"), file.insert(file.find("metrics"), "# "));
  cluster.start();
  EXPECT_THAT(cluster.http_get("alice", "/health"),
              AllOf(HasSubstr("200 OK"), HasSubstr("\r\n\r\nok\n")));
  EXPECT_THAT(cluster.http_get("alice", "/metrics"),
              HasSubstr("# TYPE tercet_requests_total counter\n"));
  EXPECT_THAT(cluster.http_get("alice", "/alice.key"), HasSubstr("404"));
  EXPECT_EQ(cluster.http_get("bob", "/health"), "connection refused");
}

TEST(Service, TracesInstructionsAndNoValue) {
  Cluster cluster({.guard = false});
  cluster.start("alice", {"--trace"});
  cluster.start();
  Session session = cluster.connect();
  const Tensor x = session.share(Array({1, 1}, std::vector{7654321.0}));
  session.get(relu(matmul(x, session.share(Array({1, 2}, std::vector{1.0, -1.0}))) + 918273.0));
  EXPECT_THAT(
      cluster.log("alice"),
      AllOf(
          ContainsRegex(
              R"(analyst #1: 2 matmul \[1, 1\] \[1, 2\] -> \[1, 2\]: [0-9.]+ ms, 1 rounds, 72 bytes)"),
          HasSubstr(" relu [1, 2] -> [1, 2]: "), Not(HasSubstr("7654321")),
          Not(HasSubstr("918273"))));
  EXPECT_THAT(cluster.log("bob"), Not(HasSubstr("matmul")));
}

TEST(Service, FinishesARequestAndStopsCleanlyOnSigterm) {
  Cluster cluster;
  cluster.start("bob", {"--trace"});
  cluster.start();
  Session idle = cluster.connect("owner"), busy = cluster.connect();
  const Tensor kept = idle.share(vector_of({1}));
  Tensor x = busy.share(Array({20'000}, std::vector<float>(20'000, 2)));
  for (int i = 0; i < 100; ++i) x = relu(x);
  x = max(x);
  std::future<Array> answer = std::async([&] { return busy.get(x); });
  ASSERT_TRUE(eventually([&] { return cluster.log("bob").find("relu") != std::string::npos; }));
  EXPECT_EQ(cluster.stop("bob", SIGTERM), 0);
  EXPECT_THAT(answer.get(), IsNear({2}));
  EXPECT_THAT([&] { idle.get(kept); }, Fails(Failure::peer, "bob stopped: it is shutting down"));
  cluster.start();
  EXPECT_THAT([&] { idle.get(kept); }, IsRefused("lasts only as long as the connection"));
  expect_service(idle);
}

/// As when alice restarts between a client's connection and bob's.
TEST(Service, ASessionThatAWorkerHasLostIsAFailureOfThePeer) {
  Cluster cluster;
  cluster.start("alice");
  const auto file = committee::SessionFile::load(cluster.path("session.toml"));
  const net::TlsContext tls(crypto::Identity::load(cluster.path("bob.key")), "bob");
  const Clock::time_point deadline = Clock::now() + 20s;
  net::PendingLink pending = net::PendingLink::dial(tls, file.members[0], deadline);
  pending.send_text(committee::encode(
      worker::Introduction{.committee = committee::Committee::of(file, "").digest(),
                           .nonce = "lost",
                           .client = cluster.key("analyst"),
                           .release = std::string(committee::program_version())}));
  EXPECT_THAT([&] { worker::read_welcome(pending.receive_text("alice", deadline), "alice"); },
              Fails(Failure::peer, "it may have restarted"));
}

TEST(Service, NamesAFrozenWorker) {
  Cluster cluster;
  const std::filesystem::path file = cluster.path("session.toml");
  std::string text = read_file(file, "session file");
  write_file(file, text.replace(text.find("silence_seconds = 30"), 20, "silence_seconds = 2"));
  cluster.start();
  Session session = cluster.connect();
  cluster.signal("provider", SIGSTOP);
  EXPECT_THAT([&] { expect_service(session); }, Fails(Failure::peer, "provider has been silent"));
  EXPECT_THAT([&] { expect_service(session); },
              Fails(Failure::peer, "provider could not be reached"));
  cluster.signal("provider", SIGCONT);
  expect_service(session);
}

/// A network of 16, 8 and 4 units, and its answers in floating point.
class Network {
 public:
  Network() {
    for (std::vector<double>* layer : {&first_, &second_}) {
      for (double& weight : *layer) weight = draw(random_);
    }
  }

  void serve(Session owner) const {
    const Plan plan = Plan::trace(
        {{"x", DType::float64, {16}, "client"},
         {"first", DType::float64, {16, 8}, "owner"},
         {"second", DType::float64, {8, 4}, "owner"}},
        [](const NamedTensors& in) -> NamedTensors {
          return {{"y", matmul(relu(matmul(in.at("x"), in.at("first"))), in.at("second"))}};
        },
        {"client"});
    owner.serve("network", plan,
                {{"first", owner.share(Array({16, 8}, first_))},
                 {"second", owner.share(Array({8, 4}, second_))}},
                {"*"});
  }

  void expect_answer(Session& session, std::mt19937& random) const {
    std::vector<double> x(16), y(4);
    for (double& value : x) value = draw(random);
    for (std::size_t unit = 0; unit < 8; ++unit) {
      double hidden = 0;
      for (std::size_t i = 0; i < 16; ++i) hidden += x[i] * first_[i * 8 + unit];
      for (std::size_t i = 0; i < 4; ++i) y[i] += std::max(hidden, 0.0) * second_[unit * 4 + i];
    }
    EXPECT_THAT(session.query("network", {{"x", vector_of(x)}}).at("y"), IsNear(y));
  }

 private:
  static double draw(std::mt19937& random) {
    return std::uniform_real_distribution(-1.0, 1.0)(random);
  }

  std::mt19937 random_{1};
  std::vector<double> first_ = std::vector<double>(128), second_ = std::vector<double>(32);
};

/// Resident memory is then mostly the sanitizer's.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

std::int64_t own_resident_bytes() {
  const std::string sizes = read_file("/proc/self/statm", "memory's status");
  return std::stoll(sizes.substr(sizes.find(' '))) * sysconf(_SC_PAGESIZE);
}

class Queries : public ::testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Workers, Queries, ::testing::ValuesIn(private_protocols),
                         [](const auto& test) { return test.param; });

TEST_P(Queries, EightClientsMakeFiveThousandAroundAKilledWorker) {
  constexpr int clients = 8, stages = 5, queries_a_stage = 125;
  Cluster cluster({.protocol = GetParam()});
  cluster.start();
  const Network network;
  network.serve(cluster.connect("owner"));
  std::vector<Session> sessions;
  sessions.reserve(clients);
  for (int i = 0; i < clients; ++i) sessions.push_back(cluster.connect(fmt::format("clinic{}", i)));

  unsigned seed = 0;
  std::map<std::string, std::vector<std::int64_t>> memory;
  const auto in_parallel = [&](const std::function<void(Session&, std::mt19937&)>& task) {
    std::vector<std::future<void>> tasks;
    tasks.reserve(clients);
    for (Session& session : sessions) {
      tasks.push_back(std::async(std::launch::async, [&, own = ++seed] {
        std::mt19937 random(own);
        task(session, random);
      }));
    }
    for (std::future<void>& done : tasks) done.get();
  };
  const Clock::time_point start = Clock::now();
  for (int stage = 0; stage < stages; ++stage) {
    if (stage == 2) {
      const std::int64_t before = cluster.metric("alice", "tercet_requests_total");
      std::future<void> killer = std::async(std::launch::async, [&] {
        eventually([&] { return cluster.metric("alice", "tercet_requests_total") > before + 20; });
        cluster.stop("bob");
      });
      in_parallel([&](Session& session, std::mt19937& random) {
        try {
          for (;;) network.expect_answer(session, random);
        } catch (const Error& error) {  // a client that was between two queries connects anew
          EXPECT_EQ(error.failure(), Failure::peer);
          EXPECT_THAT(error.what(), ContainsRegex("lost bob|bob could not be reached"));
        }
        EXPECT_THAT([&] { network.expect_answer(session, random); }, Fails(Failure::peer, "bob"));
      });
      killer.get();
      cluster.start();
    }
    in_parallel([&](Session& session, std::mt19937& random) {
      for (int i = 0; i < queries_a_stage; ++i) network.expect_answer(session, random);
    });
    for (const std::string& worker : cluster.workers())
      memory[worker].push_back(cluster.metric(worker, "process_resident_memory_bytes") >> 10);
    memory["clients"].push_back(own_resident_bytes() >> 10);
  }
  fmt::print("{:.1f} s\n", std::chrono::duration<double>(Clock::now() - start).count());
  for (const auto& [role, kib] : memory) {
    fmt::print("{}, in KiB after each 1,000 queries: {}\n", role, fmt::join(kib, " "));
    if (is_sanitized) continue;
    // Sessions are made anew in the middle, so each half is compared with its own start.
    EXPECT_LT(kib[1] - kib[0], 3000) << role;
    EXPECT_LT(kib[4] - kib[2], 3000) << role;
    EXPECT_LT(kib[4], 2 * kib[0]) << role;
  }
  EXPECT_GE(cluster.releases("alice").size(), clients * stages * queries_a_stage);
}

}  // namespace
}  // namespace tercet::testing
