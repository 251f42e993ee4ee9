// What a client sees besides values: errors, costs, the guard's bit and its own shares.

#include <bit>
#include <set>

#include "base/dtype.h"
#include "base/require.h"
#include "client/client.h"
#include "client/remote_workers.h"
#include "committee/codec.h"
#include "ring/encoding.h"
#include "ring/packing.h"
#include "worker/policy_fixture.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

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

/// Passes requests on, and notes all that the workers are sent besides shares.
class Recorder final : public client::Workers {
 public:
  Recorder(const ClientOptions& options, std::string& record) : real_(options), record_(record) {}

  const committee::Committee& committee() const override { return real_.committee(); }
  const committee::Principal& self() const override { return real_.self(); }
  std::optional<RoleId> client_holder() const override { return std::nullopt; }
  std::string keyed_digest(std::string_view text) const override {
    return real_.keyed_digest(text);
  }

 private:
  std::vector<worker::Reply> serve(const worker::Request& request, std::vector<worker::Data> data,
                                   std::size_t term_bytes) override {
    record_ += committee::encode(request);
    std::vector<worker::Reply> replies = real_.exchange(request, std::move(data), term_bytes);
    for (const worker::Reply& reply : replies) {
      for (const worker::Cost& cost : reply.costs) EXPECT_EQ(cost.nanoseconds, 0);
    }
    return replies;
  }
  void forget(worker::Id id) noexcept override {
    record_ += fmt::format("drop {}", id);
    real_.drop(id);
  }
  void leave() override { real_.close(); }

  client::RemoteWorkers real_;
  std::string& record_;
};

TEST_P(Policy, WorkersCannotTellTheGuardsBitAndSendNoTimes) {
  start({.range = ValueRange::network});
  std::map<bool, std::string> records;
  for (const double value : {3.0, 1e9}) {
    std::string record;
    const auto client =
        client::Client::start(std::make_shared<Recorder>(cluster->client("analyst"), record));
    const Tensor x = client->new_tensor({DType::float64, {}}, plan::on_shares);
    const ring::RingTensor encoded =
        ops::encode(client->encoder().context(), Array::scalar(value), 16, "");
    client->ask(worker::Bring{client::Client::id_of(x), {"", DType::float64, {}}},
                client->deal({&encoded, 1}, plan::on_shares));
    const Tensor square = x * x, result = square + 1;
    bool has_failed = false;
    for (const Tensor& wanted : {result, square}) {
      try {
        client->reveal(wanted);
      } catch (const Error& error) {
        has_failed = error.failure() == Failure::range;
      }
    }
    records[has_failed] = record;
  }
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records[true], records[false]);
}

/// A client with code of its own brings shares of any ring element to a plan that echoes them.
TEST_P(Policy, AnElementOutsideItsTypeCountsAsZero) {
  start({.ring_bits = 64});
  const auto client =
      client::Client::start(std::make_shared<client::RemoteWorkers>(cluster->client("analyst")));
  const std::int64_t most = std::int64_t{1} << 62;
  const Shape sent{0, 1, 2, 5, -1, 127, 128, -128, -129, 255, 256, most - 1, most, INT64_MIN};
  const ring::RingTensor elements = ring::encode(Array({std::ssize(sent)}, sent),
                                                 client->roster().ring(), 0, ring::whole_ring, "");
  const std::map<DType, std::pair<std::int64_t, std::int64_t>> ranges{
      {DType::boolean, {0, 1}},
      {DType::int8, {-128, 127}},
      {DType::uint8, {0, 255}},
      {DType::uint64, {0, most - 1}},
      {DType::int64, {-most, most - 1}}};
  for (const auto& [dtype, range] : ranges) {
    const worker::Port x{"x", dtype, {std::ssize(sent)}}, y{"y", dtype, x.dims};
    const Plan echo = Plan::trace({{"x", dtype, x.dims, "analyst"}},
                                  [](const NamedTensors& in) -> NamedTensors {
                                    return {{"y", in.at("x")}};
                                  },
                                  {"analyst"});
    Shape wanted = sent;
    for (std::int64_t& number : wanted)
      number = number >= range.first && number <= range.second ? number : 0;
    std::vector<worker::Request> requests{worker::Run{session->propose(echo), {"x"}}};
    if (dtype != DType::int64) {
      const std::string name(name_of(dtype));
      session->serve(name, echo, {});
      requests.emplace_back(worker::Query{name, {x}, {y}});
    }
    for (const worker::Request& request : requests) {
      const ring::RingTensor got =
          client->joined(client->ask(request, client->deal({&elements, 1}, plan::on_shares), {y}),
                         1, 2, elements.ring(), elements.shape());
      EXPECT_EQ(ring::decode(got, 0, DType::int64, "").to_vector<std::int64_t>(), wanted)
          << name_of(dtype);
    }
  }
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
    EXPECT_EQ(client->assemble(replies, {port}).value()[0].to_vector<int>(),
              std::vector<int>(4096));
    for (RoleId role; role.index < std::ssize(data); ++role.index) {
      const bool has_part = role.index < client->roster().client_parts();
      EXPECT_EQ(data[role.index][0].size() > 0, has_part);
      ASSERT_EQ(replies[role.index].terms.size(), has_part ? 2 : 0);
      // With MACs all holders have the zeros under one mask, and the provider has that mask.
      if (has_part && !(client->roster().protocol().catches_cheating && role.index > 0))
        seen.insert(seen.end(), {data[role.index][0], replies[role.index].terms[1]});
    }
  }
  std::set<std::uint64_t> words;
  std::size_t count = 0, ones = 0;
  for (const Buffer& bytes : seen) {
    const ring::RingTensor all =
        unpack(bytes, ring::Ring::bits(64), {static_cast<std::int64_t>(bytes.size() / 8)});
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
