// Each program runs in a local session and on worker processes, under every protocol.

#include <gmock/gmock.h>

#include <cmath>
#include <optional>

#include "client/client.h"
#include "client/local_workers.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "tercet/tercet.h"
#include "worker/cluster.h"

namespace tercet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Program : public ::testing::TestWithParam<std::tuple<std::string, bool>> {
 protected:
  Session start(Settings settings = {}) {
    settings.protocol = std::get<0>(GetParam());
    if (!std::get<1>(GetParam())) return Session::local(settings);
    cluster.emplace(settings).start();
    return cluster->connect();
  }

  std::optional<Cluster> cluster;
};

INSTANTIATE_TEST_SUITE_P(Everywhere, Program,
                         ::testing::Combine(::testing::ValuesIn(private_protocols),
                                            ::testing::Bool()),
                         [](const auto& test) {
                           return std::get<0>(test.param) +
                                  (std::get<1>(test.param) ? "_workers" : "_local");
                         });

std::int64_t sent(const PhaseCost& cost) {
  std::int64_t bytes = 0;
  for (const auto& [role, own] : cost.bytes_sent) bytes += own;
  return bytes;
}

/// y = relu(x·w), and the state `total` gains the sum of y.
Plan layer_with_total() {
  return Plan::trace({{"x", DType::float64, {Dim::batch(), 2}, "bob"},
                      {"w", DType::float64, {2}, "alice"},
                      {"total", DType::float64, {}, "alice"}},
                     [](const NamedTensors& in) -> NamedTensors {
                       const Tensor y = relu(matmul(in.at("x"), in.at("w")));
                       return {{"y", y}, {"total", in.at("total") + sum(y)}};
                     },
                     {"bob"});
}

const Array rows({3, 2}, std::vector<double>{1, 2, 3, 1, -1, -4});
const Array weights = vector_of({2, -1.5});

TEST_P(Program, ComputesOnShares) {
  Session session = start();
  const Tensor x = session.share(vector_of({1.5, -2, 0.25}));
  const Tensor n = session.share(Array({3}, std::vector<std::int64_t>{3, -7, 2}), "alice");
  EXPECT_THAT(session.reveal(relu(x * x - 1) + sigmoid(x)), IsNear({2.0676, 3.1192, 0.5622}));
  EXPECT_THAT(session.reveal(n * n).to_vector<int>(), ElementsAre(9, 49, 4));
  EXPECT_THAT(session.reveal(argmax(x * n, 0)).to_vector<int>(), ElementsAre(1));
  EXPECT_THAT(session.reveal(less(n, x)).to_vector<bool>(), ElementsAre(false, true, false));
  EXPECT_THAT(session.reveal(constant(vector_of({4})) * 2), IsNear({8}));
  EXPECT_EQ(session.reveal(relu(session.share(Array()))).shape(), Shape{0});
  EXPECT_THAT(session.location(x), IsEmpty());
}

TEST_P(Program, AWorkerComputesAloneOnWhatItIsSent) {
  Session session = start();
  const Tensor x = session.send(vector_of({1.5, -2, 0.25}), "alice");
  const Tensor y = softmax(x * x) + sqrt(abs(x)) + sort(x);
  EXPECT_THAT(session.location(y), ElementsAre("alice"));
  EXPECT_THAT(session.get(y), IsNear({-0.6296, 2.5022, 2.0163}));
  EXPECT_EQ(sent(session.statistics().compute), 0);
}

TEST_P(Program, MovesAndSharesWithoutTheClient) {
  Session session = start();
  const Array many({20'000}, std::vector<double>(20'000, 1.5));
  const Tensor x = session.send(many, "alice");
  const Tensor y = session.send(vector_of({-3}), "bob");
  const std::int64_t before = session.statistics().input.bytes_sent[session.name()];
  const Tensor moved = session.move(x * x, "bob");
  const Tensor shared = session.share(moved) * session.share(y) + session.share(x);
  const Tensor back = session.move(shared, "alice");
  EXPECT_LT(session.statistics().input.bytes_sent[session.name()] - before, 20'000);
  EXPECT_THAT(session.location(moved), ElementsAre("bob"));
  EXPECT_THAT(session.get(max(moved + y)), IsNear({-0.75}));
  EXPECT_THAT(session.get(min(shared)), IsNear({-5.25}));
  EXPECT_THAT(session.get(max(back + x)), IsNear({-3.75}));
}

TEST_P(Program, DrivesCopiesAsOne) {
  Session session = start();
  const Tensor both = session.send_copies(vector_of({1.5, -2}), {"alice", "bob"});
  const Tensor square = both * both;
  EXPECT_THAT(session.location(square), ElementsAre("alice", "bob"));
  EXPECT_THAT(session.get(square - both), IsNear({0.75, 6}));
  for (const std::string worker : {"bob", "alice"}) {
    const Tensor own = square * session.send(vector_of({2}), worker);
    EXPECT_THAT(session.location(own), ElementsAre(worker));
    EXPECT_THAT(session.get(own), IsNear({4.5, 8}));
    EXPECT_THAT(session.get(session.move(square, worker)), IsNear({2.25, 4}));
  }
  EXPECT_THAT(session.get(session.share(square)), IsNear({2.25, 4}));
}

TEST_P(Program, RefusesToMixPlaces) {
  Session session = start();
  const Tensor x = session.send(weights, "alice"), y = session.send(weights, "bob");
  EXPECT_THAT([&] { x + y; },
              IsRefused("one tensor is private to alice, and another is private to bob; `share`"));
  EXPECT_THAT([&] { session.share(x) * y; }, IsRefused("on shares, and another is private to bob"));
  EXPECT_THAT([&] { session.send(weights, "provider"); }, IsRefused("name one of the holders"));
  EXPECT_THAT([&] { session.save("x", {{"x", x}}); }, IsRefused("`share` it first"));
  EXPECT_THAT([&] { Session::local().move(x, "bob"); }, IsRefused("another session"));
  EXPECT_THAT(session.get(session.share(x) + session.share(y)), IsNear({4, -3}));
}

TEST_P(Program, ATracedPlanKeepsStateAndRunsAgain) {
  Session session = start();
  const Plan plan = Plan::from_json(layer_with_total().to_json());
  for (const bool is_shared : {true, false}) {
    const auto place = [&](const Array& value) {
      return is_shared ? session.share(value) : session.send(value, "bob");
    };
    NamedTensors state{{"w", place(weights)}, {"total", place(Array::scalar(1.0))}};
    EXPECT_THAT(session.get(plan.call({{"x", place(rows)}}, state).at("y")), IsNear({0, 4.5, 4}));
    const NamedTensors second = plan.call({{"x", place(weights.reshape({1, 2}))}}, state);
    EXPECT_EQ(second.size(), 1);
    EXPECT_THAT(session.get(state.at("total")), IsNear({1 + 8.5 + 6.25}));
    EXPECT_THAT([&] { plan.call({}, state); }, IsRefused("input \"x\" was not given"));
  }
  const NamedArrays job =
      session.run(plan, {{"x", rows}, {"w", weights}, {"total", Array::scalar(1.0)}});
  EXPECT_THAT(job.at("y"), IsNear({0, 4.5, 4}));
  EXPECT_THAT(job.at("total"), IsNear({9.5}));
  EXPECT_THAT([&] { session.run(plan, {{"x", rows}}); }, IsRefused("was not given"));
}

TEST_P(Program, SavesLoadsRefreshesAndErasesShares) {
  Session session = start();
  const Tensor x = session.share(weights);
  const Tensor n = session.share(Array::scalar(std::int64_t{5}));
  session.save("kept", {{"square", x * x}, {"count", n * n}});
  session.refresh("kept");
  ASSERT_EQ(session.saved().size(), 1);
  EXPECT_EQ(session.saved()[0].epoch, 2);
  const NamedTensors loaded = session.load("kept");
  session.erase("kept");
  EXPECT_THAT(session.get(relu(loaded.at("square") - 3) * loaded.at("count")), IsNear({25, 0}));
  EXPECT_THAT(session.saved(), IsEmpty());
  EXPECT_THAT([&] { session.load("kept"); }, IsRefused("saved nothing called kept"));
  EXPECT_THAT([&] { session.erase("kept"); }, IsRefused("saved nothing called kept"));
  EXPECT_THAT([&] { session.save("../x", {{"x", x}}); }, IsRefused("cannot be the name"));
}

TEST_P(Program, ServesAModelWithoutSendingItsWeightsAgain) {
  Session session = start({.range = ValueRange::network});
  const Model model = Model::load(TERCET_DEMO "/model.onnx");
  std::vector<float> pixels = load_npy(TERCET_DEMO "/images.npy").to_vector<float>();
  pixels.resize(std::size_t{28} * 28);
  for (float& pixel : pixels) pixel /= 255;
  const Array image({1, 1, 28, 28}, pixels);
  const std::vector<double> logits =
      session.get(model.send(session, "bob")(session.send(image, "bob"))).to_vector<double>();

  model.serve(session, "digits");
  std::vector<std::int64_t> bytes;
  for (int i = 0; i < 3; ++i) {
    const NamedArrays answer = session.query("digits", {{"image", image}});
    EXPECT_THAT(answer.begin()->second, IsNear(logits, 0.01));
    const Statistics total = session.statistics();
    bytes.push_back(sent(total.input) + sent(total.compute));
  }
  std::int64_t weight_bytes = 0;
  for (const auto& [name, weight] : model.weights("alice")) weight_bytes += 8 * weight.size();
  const std::int64_t later = bytes[2] - bytes[1];
  EXPECT_EQ(later, bytes[1] - bytes[0]);
  session.refresh("digits");
  const Statistics before = session.statistics();
  session.query("digits", {{"image", image}});
  const std::int64_t first = sent(session.statistics().input) + sent(session.statistics().compute) -
                             sent(before.input) - sent(before.compute);
  // The first query on a generation tests the weights, and masks them, which each of two holders
  // then sends.
  const bool masks = std::get<0>(GetParam()) != "replicated";
  EXPECT_GT(first - later, (masks ? 2 * weight_bytes : 0) + weight_bytes / 2);

  EXPECT_THAT(
      [&] {
        session.query("digits", {{"image", rows}});
      },
      IsRefused("must be [batch, 1, 28, 28]"));
  EXPECT_THAT([&] { session.query("digits", {}); }, IsRefused("\"image\" was not given"));
  EXPECT_THAT([&] { session.query("letters", {}); }, IsRefused("saved nothing called letters"));
}

TEST_P(Program, AServedPlanCanBeReplaced) {
  Session session = start();
  const auto scale_by = [&](const Array& factors) {
    const Dims dims{factors.size()};
    const Plan plan =
        Plan::trace({{"x", DType::float64, dims, "bob"}, {"w", DType::float64, dims, "alice"}},
                    [](const NamedTensors& in) -> NamedTensors {
                      return {{"y", in.at("x") * in.at("w")}};
                    },
                    {"bob"});
    session.serve("scale", plan, {{"w", session.share(factors)}});
    return session.query("scale", {{"x", factors}}).at("y");
  };
  EXPECT_THAT(scale_by(weights), IsNear({4, 2.25}));
  EXPECT_THAT(scale_by(vector_of({3, 1})), IsNear({9, 1}));
  EXPECT_THAT([&] { scale_by(vector_of({5})); }, IsRefused("which its clients rely on"));
  session.erase("scale");
  EXPECT_THAT(scale_by(vector_of({5})), IsNear({25}));
  const NamedTensors state{{"w", session.share(weights)},
                           {"total", session.share(Array::scalar(0.0))}};
  EXPECT_THAT([&] { session.serve("sum", layer_with_total(), state); },
              IsRefused("changes its state"));
}

TEST_P(Program, TheGuardsBitFollowsAValueWhereverItGoes) {
  Session session = start({.range = ValueRange::network});
  const auto stopped = Fails(Failure::range, "the guard found");
  const Tensor fine = session.share(weights), large = session.share(vector_of({1e9}));
  const Tensor own = session.send(vector_of({1e9}), "alice");
  EXPECT_THAT([&] { session.get(large * large); }, stopped);
  EXPECT_THAT([&] { session.get(own * own); }, stopped);
  EXPECT_THAT([&] { session.get(session.share(own * own) + fine); }, stopped);
  EXPECT_THAT([&] { session.get(session.move(own * own, "bob") * 0); }, stopped);
  EXPECT_THAT([&] { session.get(session.move(large * large, "bob")); }, stopped);
  EXPECT_THAT(
      [&] {
        session.save("mixed", {{"bad", large * large}, {"good", fine * fine}});
      },
      stopped);
  session.refresh("mixed");
  EXPECT_THAT([&] { session.get(session.load("mixed").at("bad")); }, stopped);
  EXPECT_THAT(session.get(session.load("mixed").at("good")), IsNear({4, 2.25}));
  EXPECT_THAT(
      session.get(session.share(own * 0.5) + session.share(session.move(fine * fine, "bob"))),
      IsNear({5e8 + 4, 5e8 + 2.25}));
}

TEST_P(Program, AValueThatHasFailedNeverReplacesAGoodOne) {
  Session session = start({.range = ValueRange::network});
  const auto stopped = Fails(Failure::range, "is not lost");
  const Tensor fine = session.share(weights), large = fine * 1e6;
  const auto saved = [&](const char* name) { return session.get(session.load("state").at(name)); };
  session.save("state", {{"x", fine}});
  for (int repeat = 0; repeat < 2; ++repeat) {
    EXPECT_THAT([&] { session.save("state", {{"x", large * large}}); }, stopped);
    EXPECT_THAT(saved("x"), IsNear({2, -1.5}));
  }
  session.save("state", {{"x", fine * fine}});
  EXPECT_THAT(saved("x"), IsNear({4, 2.25}));

  // Tensors of other names cannot be chosen between.
  EXPECT_THAT([&] { session.save("state", {{"y", large * large}}); }, stopped);
  EXPECT_THAT([&] { saved("y"); }, Fails(Failure::range, "the guard found"));
  session.rollback("state");
  EXPECT_THAT(saved("x"), IsNear({4, 2.25}));
}

TEST_P(Program, AValueOnTheWayFailsOnlyForItsOwnSteps) {
  Session session = start({.range = ValueRange::network});
  const Tensor before = session.share(weights) * 1e6, bad = before * before;
  const Tensor beside = session.share(weights) + 1;
  const auto stopped = Fails(Failure::range, "the guard found");
  EXPECT_THAT([&] { session.get(bad + beside); }, stopped);
  EXPECT_THAT([&] { session.get(bad); }, stopped);
  EXPECT_THAT(session.get(before), IsNear({2e6, -1.5e6}));
  EXPECT_THAT(session.get(beside), IsNear({3, -0.5}));
}

TEST_P(Program, ALongChainRunsAsItGrows) {
  Session session = start();
  const Tensor step = session.share(vector_of({0.5}));
  const double before = session.statistics().compute.seconds;
  Tensor total = step * step;
  for (int i = 0; i < 5000; ++i) total = total + step;
  EXPECT_GT(session.statistics().compute.seconds, before);
  EXPECT_THAT(session.get(total), IsNear({2500.25}));
}

TEST_P(Program, AWatchHearsOfProgressAndCanStopACall) {
  Session session = start();
  Tensor x = session.share(Array({400, 400}, std::vector<float>(160'000)));
  for (int i = 0; i < 400; ++i) x = relu(matmul(x, x));
  std::optional<Tensor> spare = session.share(vector_of({1}));
  std::vector<double> parts;
  const Watch watch([&](double done) {
    parts.push_back(done);
    spare.reset();
    if (done == 1) return;
    EXPECT_THAT([&] { session.search(); }, IsRefused("in the middle of a call"));
    if (done > 0) throw std::domain_error("enough");
  });
  EXPECT_THROW(session.get(x), std::domain_error);
  ASSERT_GE(parts.size(), 2);
  EXPECT_LT(parts.end()[-2], 0.9);
  EXPECT_EQ(parts.back(), 1);
}

TEST(LocalSession, FreesATensorWithItsLastHandle) {
  const auto workers = std::make_shared<client::LocalWorkers>(Settings());
  const auto client = client::Client::start(workers);
  const auto& count = workers->counters({0}).tensors;
  const auto input = [&] {
    const Tensor x = client->new_tensor({DType::int64, {}}, plan::on_shares);
    const ring::RingTensor zero = ring::RingTensor::zeros(client->roster().ring(), {});
    client->ask(worker::Bring{client::Client::id_of(x), {"", DType::int64, {}}},
                client->deal({&zero, 1}, plan::on_shares));
    return x;
  };
  std::optional<Tensor> y = input() + input();
  EXPECT_EQ(count, 2);
  client->reveal(*y);
  EXPECT_EQ(count, 1);
  y.reset();
  EXPECT_EQ(count, 0);
}

}  // namespace
}  // namespace tercet::testing
