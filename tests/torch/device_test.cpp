// Views, copies, refusals, and what does not reveal.

#include <torch/serialize.h>

#include <random>
#include <sstream>

#include "torch/fixtures.h"
#include "worker/cluster.h"

namespace tercet_torch_tests {
namespace {

class Device : public ::testing::Test {
 protected:
  Device() { torch::manual_seed(1); }
  Tensor share(const Tensor& x) { return secret::share(session, x); }

  Session session = Session::local(tercet::for_training());
};

TEST_F(Device, ReadsAndWritesAnyViewAsTheCpuDoes) {
  std::mt19937 random(1);
  const auto below = [&](std::int64_t bound) {
    return static_cast<std::int64_t>(random() % bound);
  };
  for (int trial = 0; trial < 200; ++trial) {
    const Tensor clear = uniform({3, 4, 5, 2}), hidden = share(clear);
    std::array views{clear, hidden};
    for (int step = 0; step < 3; ++step) {
      const std::int64_t axis = below(views[0].dim()), other = below(views[0].dim());
      const std::int64_t start = below(views[0].size(axis)), stride = 1 + below(3), kind = below(5);
      for (Tensor& x : views) {
        x = kind == 0   ? x.select(axis, start)
            : kind == 1 ? x.transpose(axis, other)
            : kind == 2 ? x.unsqueeze(axis)
                        : x.slice(axis, start, kind == 3 ? INT64_MAX : start + 2, stride);
      }
    }
    ASSERT_EQ(units_off(views[1], views[0]), 0) << trial;
    const Tensor values = uniform(views[0].sizes());
    views[0].add_(values);
    views[1].add_(share(values));
    ASSERT_EQ(units_off(hidden, clear), 0) << trial;
  }
}

TEST_F(Device, ReadsOverlappingViewsButDoesNotWriteThem) {
  const Tensor clear = uniform({4, 4}), hidden = share(clear);
  EXPECT_EQ(units_off(hidden.unfold(1, 3, 1), clear.unfold(1, 3, 1)), 0);
  EXPECT_EQ(units_off(hidden.diagonal(1), clear.diagonal(1)), 0);
  EXPECT_THAT([&] { hidden[0].expand({2, 4}).add_(1); }, IsRefused("clone it first"));
  EXPECT_THAT([&] { secret::get(hidden.view(at::kInt)); }, IsRefused("viewed as another type"));
}

TEST_F(Device, HasLibTorchsTypesAndForms) {
  const Tensor clear = torch::tensor({-7, 2, 300}, at::kInt), hidden = share(clear);
  const std::vector<Tensor (*)(const Tensor&)> functions{
      [](const Tensor& x) { return x + 1; },
      [](const Tensor& x) { return x * 0.5; },
      [](const Tensor& x) { return x / 4; },
      [](const Tensor& x) { return x.sum(); },
      [](const Tensor& x) { return x.ge(2); },
      [](const Tensor& x) { return x.gt(0).sum(at::kDouble); },
      [](const Tensor& x) { return (x * 0.25).to(at::kLong); },
      [](const Tensor& x) { return x.argmax(); },
      [](const Tensor& x) { return x.ne(2).all(); },
      [](const Tensor& x) { return x.slice(0, 0, 0) + 1; },
      [](const Tensor& x) { return torch::arange(3, x.options()) + torch::ones_like(x); },
      [](const Tensor& x) {
        Tensor out = torch::empty({0}, x.options());
        return at::sub_out(out, x, x, 3);
      }};
  for (std::size_t i = 0; i < functions.size(); ++i) {
    EXPECT_EQ(functions[i](hidden).scalar_type(), functions[i](clear).scalar_type()) << i;
    EXPECT_EQ(units_off(functions[i](hidden), functions[i](clear)), 0) << i;
  }
  EXPECT_THAT([&] { hidden.mul_(0.5); }, IsRefused("cannot be written to Int"));
}

TEST_F(Device, RunsAModuleForInferenceAndGivesItBack) {
  nn::Sequential model(nn::Conv2d(1, 2, 3), nn::BatchNorm2d(2), nn::ReLU(), nn::MaxPool2d(2),
                       nn::Flatten(), nn::LayerNorm(nn::LayerNormOptions({8})), nn::Dropout(0.5),
                       nn::Linear(8, 3));
  model->eval();
  move_to_grid(*model);
  const Tensor x = uniform({2, 1, 6, 6}), expected = model->forward(x);
  secret::share(session, *model, "alice");
  {
    const c10::InferenceMode no_autograd;
    EXPECT_LT(units_off(model->forward(share(x)), expected), 100);
  }
  secret::get(*model);
  EXPECT_TRUE(model->forward(x).equal(expected));
}

TEST_F(Device, KeepsTiedWeightsTiedAndSharesAllOrNone) {
  const nn::Linear first(2, 2), second(2, 2);
  nn::Sequential model(first, second, first);
  second.ptr()->bias.data()[1] = NAN;
  EXPECT_THAT([&] { secret::share(session, *model); }, IsRefused("1.bias: share: the value"));
  EXPECT_TRUE(first->weight.is_cpu());
  second.ptr()->bias.data().zero_();
  secret::share(session, *model);
  EXPECT_EQ(first->weight.device(), secret::device());
  EXPECT_TRUE(model->parameters()[0].is_same(model->parameters()[4]));
}

TEST_F(Device, GivesAModulesDifferenceInAnyFloatingType) {
  for (const at::ScalarType type : {at::kHalf, at::kBFloat16, at::kFloat, at::kDouble}) {
    nn::BatchNorm1d model(2);
    model->weight.set_data(model->weight.to(type));
    const tercet::NamedArrays start = secret::to_arrays(*model);
    model->weight.data()[1] += 0.25;
    const tercet::NamedArrays change = secret::difference(*model, start);
    EXPECT_FALSE(change.contains("num_batches_tracked"));
    EXPECT_EQ(change.at("weight").to_vector<double>(), (std::vector{0.0, 0.25}));
    secret::assign(*model, apply_difference(secret::to_arrays(*model), change));
    EXPECT_TRUE(model->weight.equal(torch::tensor({1.0, 1.5}, type)));
    EXPECT_THAT([&] { secret::assign(*model, change); }, IsRefused("has 5 parameters and buffers"));
  }
}

TEST_F(Device, RefusesWithTheCause) {
  const Tensor x = share(uniform({2, 3}));
  Session other = Session::local();
  EXPECT_THAT([&] { share(torch::tensor({1.0F, NAN})); }, IsRefused("NaN"));
  EXPECT_THAT([&] { x + secret::share(other, uniform({3})); }, IsRefused("different sessions"));
  EXPECT_THAT([&] { x + secret::send(session, uniform({3}), "bob"); }, IsRefused("share"));
  EXPECT_THAT([&] { x + uniform({3}); }, IsRefused("aten::add: a tensor is on the device cpu"));
  EXPECT_THAT([&] { uniform({3}).to(secret::device()); }, IsRefused("use tercet::torch::share"));
  EXPECT_THAT([&] { x.lgamma(); }, IsRefused("no kernel for aten::lgamma"));
  EXPECT_THAT([&] { torch::randn_like(x); }, IsRefused("no kernel for aten::normal_"));
  EXPECT_THAT([&] { x.index({x > 0}); }, IsRefused("shape depend on a secret"));
  EXPECT_THAT(
      [&] {
        x.scatter(1, share(torch::zeros({2, 1}, at::kLong)), 2, "multiply");
      },
      IsRefused("argument `reduce` is not supported"));
}

TEST_F(Device, RefusesALabelOutsideItsClasses) {
  const Tensor scores = share(uniform({2, 3})), labels = share(torch::tensor({0, 2, 3, -100, 1}));
  const auto loss = [&](const Tensor& target) {
    return [&, target] { F::cross_entropy(scores, target); };
  };
  EXPECT_NO_THROW(loss(labels.slice(0, 0, 2))());
  EXPECT_THAT(loss(labels.slice(0, 1, 3)),
              IsRefused("element 1 of `target` is outside its 3 classes"));
  EXPECT_NO_THROW(loss(labels.slice(0, 3).clone())());
  EXPECT_THAT(loss(labels.index({torch::tensor({0, 4})}) - 1), IsRefused("element 0"));
  EXPECT_THAT([&] { at::embedding(scores, labels.slice(0, 0, 2)); },
              IsRefused("outside its 2 classes"));

  // Of labels that this program never had, only the guard can tell.
  Session guarded = Session::local({.guard = true});
  const Tensor unknown =
      secret::wrap(secret::unwrap(secret::share(guarded, torch::tensor({0, 3}))));
  EXPECT_THAT(
      [&] {
        secret::get(F::cross_entropy(secret::share(guarded, uniform({2, 3})), unknown));
      },
      tercet::testing::Fails(tercet::Failure::range, "guard"));
}

TEST_F(Device, RevealsOnlyWhenAsked) {
  Tensor x = share(torch::tensor({1.5F, 2.0F}));
  std::stringstream stream;
  EXPECT_THAT([&] { stream << x; }, IsRefused("tercet::torch::get"));
  EXPECT_THAT([&] { torch::save(x, stream); }, IsRefused("tercet::torch::get"));
  EXPECT_THAT([&] { x.cpu(); }, IsRefused("tercet::torch::get"));
  x.copy_(torch::tensor({3.0F, 4.0F}));
  EXPECT_TRUE(Session::of(secret::unwrap(x)).has_value());  // it was shared, and is no constant
  EXPECT_EQ(session.statistics().output.rounds, 0);
  EXPECT_EQ(secret::get(x.sum()).item<float>(), 7);
}

TEST(DeviceOnWorkers, GetPassesThePolicy) {
  tercet::testing::Cluster cluster;
  cluster.publish("alice", "ages", tercet::Array({2}, std::vector{31.0, 47.0}),
                  "committees = ['main']");
  cluster.start();
  Session session = cluster.connect();
  const Tensor ages = secret::share(session, secret::wrap(session.search().at(0).tensor));
  EXPECT_THAT([&] { secret::get(ages); }, IsRefused("alice/ages"));
  EXPECT_THAT([&] { secret::get(ages.sum()); }, IsRefused("alice/ages"));
  EXPECT_THAT([&] { ages.equal(ages + 1); }, IsRefused("needs a plain number"));
  EXPECT_THAT(cluster.releases("alice"), ::testing::IsEmpty());
}

}  // namespace
}  // namespace tercet_torch_tests
