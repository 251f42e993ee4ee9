// What the provider receives of a LibTorch program's data, and what opens a secret.

#include <torch/nn/utils/clip_grad.h>

#include <cstdlib>

#include "base/files.h"
#include "torch/fixtures.h"
#include "worker/cluster.h"

namespace tercet_torch_tests {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

/// Each has a value that a search can find as text.
struct Data {
  Tensor weights, ids, labels, mask, number, whole;
};

Data data_with(std::int64_t digit) {
  const auto real = static_cast<double>(digit);
  return {torch::full({200, 3}, 3.140625 + real),  torch::tensor({171, 113, 157, 139}) + digit,
          torch::tensor({0, 1, 2, 1}).roll(digit), torch::tensor({true, false, false}).roll(digit),
          torch::tensor(27.828125 + real),         torch::tensor(7'654'320 + digit)};
}

const std::vector<std::string> markers{".140625", "172,114,158,140", "173,115,159,141", ".828125",
                                       "765432"};

/// A step of training. `place` is for what must be shared, and `pass` for what may stay on the CPU.
Tensor learnt(const Data& data, const std::function<Tensor(const Tensor&)>& place,
              const std::function<Tensor(const Tensor&)>& pass) {
  const Tensor weights = place(data.weights.clone()).requires_grad_(), ids = pass(data.ids);
  const Tensor number = pass(data.number);
  const Tensor rows = at::embedding(weights, ids) * number + weights.index({ids}) / number;
  const Tensor scores = rows.masked_fill(pass(data.mask), number) + rows.lt(pass(data.whole));
  F::cross_entropy((scores - number) / 100, pass(data.labels)).backward();
  return weights.grad();
}

class Secrecy : public ::testing::Test {
 protected:
  Secrecy() {
    fs::create_directory(cluster.path("received"));
    // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads them
    setenv("RECEIVED", cluster.path("received").c_str(), 1);
    setenv("LD_PRELOAD", TERCET_RECORD_RECEIVED, 1);
    cluster.start("provider");
    unsetenv("LD_PRELOAD");
    // NOLINTEND(concurrency-mt-unsafe)
    cluster.start();
  }

  struct Seen {
    /// The plans that the provider received.
    std::string plans;
    /// With all else that it received, and the workers' logs and stores.
    std::string all;
  };

  Seen run(const Data& data, bool is_public) {
    Session session = cluster.connect();
    const auto same = [](const Tensor& x) { return x; };
    const Tensor gradient = learnt(
        data, [&](const Tensor& x) { return secret::share(session, x); },
        [&](const Tensor& x) { return is_public ? secret::constant(x) : x; });
    EXPECT_LE(units_off(gradient, learnt(data, same, same)), 64);
    session.save("gradient", {{"gradient", secret::unwrap(gradient)}});

    Seen seen;
    for (const auto& file : fs::recursive_directory_iterator(cluster.path(""))) {
      if (file.is_regular_file()) seen.all += tercet::read_file(file.path(), "file");
    }
    for (std::size_t at = 0; (at = seen.all.find("tercet-plan", at)) != std::string::npos; ++at)
      seen.plans += seen.all.substr(at, seen.all.find("\n}", at) - at);
    for (const auto& file : fs::directory_iterator(cluster.path("received"))) fs::remove(file);
    return seen;
  }

  tercet::testing::Cluster cluster{tercet::for_training()};
};

TEST_F(Secrecy, DataOnTheCpuIsInNoRequestLogOrStoreUnlessItIsMadeAConstant) {
  const Seen first = run(data_with(1), false), second = run(data_with(2), false);
  EXPECT_THAT(first.plans, HasSubstr("instructions"));
  EXPECT_EQ(first.plans, second.plans);
  for (const std::string& marker : markers)
    EXPECT_EQ((first.all + second.all).find(marker), std::string::npos) << marker;

  const Seen control = run(data_with(1), true);
  for (const char* marker : {"172,114,158,140", ".828125", "765432"})
    EXPECT_NE(control.plans.find(marker), std::string::npos) << marker;
}

TEST(CpuOperands, AreRefusedInATracedStepAndAtAWorker) {
  const Data data = data_with(1);
  nn::Embedding model(nn::EmbeddingOptions(200, 3)._weight(data.weights));
  torch::optim::SGD optimizer(model->parameters(), 0.1);
  const auto trace = [&](const std::function<Tensor(const Tensor&)>& loss) {
    const secret::TrainingRoles roles{{{"ids", data.ids, {"bob"}}}, "alice", {"alice"}};
    const auto step = [&](const std::vector<Tensor>& batch) {
      Tensor value = loss(batch[0]).sum();
      value.backward();
      optimizer.step();
      return value;
    };
    return secret::trace_training(*model, optimizer, roles, step).to_json();
  };
  const auto is_kept_from_others = IsRefused("others would see it");
  EXPECT_THAT([&] { trace([&](const Tensor&) { return model(data.ids); }); }, is_kept_from_others);
  EXPECT_THAT([&] { trace([&](const Tensor& ids) { return model(ids) * data.number; }); },
              is_kept_from_others);
  const std::string plan =
      trace([&](const Tensor& ids) { return model(ids) * secret::constant(data.number); });
  for (const std::string& marker : markers) {
    if (marker != ".828125") {
      EXPECT_THAT(plan, Not(HasSubstr(marker)));
    }
  }
  EXPECT_THAT(plan, HasSubstr(".828125"));

  Session session = Session::local();
  const Tensor at_bob = secret::send(session, data.weights.detach(), "bob");
  EXPECT_THAT([&] { at_bob* data.number; }, is_kept_from_others);
  EXPECT_THAT([&] { at_bob.index({data.ids}); }, is_kept_from_others);
  EXPECT_THAT([&] { data.number.to(secret::device()); }, IsRefused("use tercet::torch::share"));
}

TEST(Reveals, NothingButGetDoes) {
  Session session = Session::local(tercet::for_training());
  const Tensor x = secret::share(session, torch::tensor({0.5, 2.0, 1.0}).requires_grad_());
  const Tensor labels = secret::share(session, torch::tensor({2, 0, 1}));
  (x * x).sum().backward();
  const std::vector<std::function<void()>> calls{[&] { x[0].item<float>(); },
                                                 [&] { x[0].is_nonzero(); },
                                                 [&] { x[x.argmax()]; },
                                                 [&] { x.index({labels[0]}); },
                                                 [&] { x.narrow(0, labels[0], 1); },
                                                 [&] { at::one_hot(labels); },
                                                 [&] { x.equal(x + 1); },
                                                 [&] { nn::utils::clip_grad_norm_(x, 1); }};
  for (std::size_t i = 0; i < calls.size(); ++i)
    EXPECT_THAT(calls[i], IsRefused("after tercet::torch::get")) << i;

  nn::MultiheadAttention attention(4, 2);
  move_to_grid(*attention);
  const Tensor query = uniform({3, 1, 4}), key = uniform({3, 1, 4});
  const Tensor expected = std::get<0>(attention(query, key, key));
  secret::share(session, *attention);
  const Tensor got = std::get<0>(attention(
      secret::share(session, query), secret::share(session, key), secret::share(session, key)));
  EXPECT_EQ(session.statistics().output.rounds, 0);
  EXPECT_LE(units_off(got, expected), 12);
}

}  // namespace
}  // namespace tercet_torch_tests
