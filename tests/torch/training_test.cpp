// Optimisers, the cost of a step, and steps that are traced into plans.

#include "party/training/order.h"
#include "support/trio.h"
#include "torch/fixtures.h"

namespace tercet_torch_tests {
namespace {

namespace optim = torch::optim;
using MakeOptimizer =
    std::function<std::unique_ptr<optim::Optimizer>(std::vector<Tensor>, bool is_secret)>;

MakeOptimizer sgd(const optim::SGDOptions& options) {
  return [=](std::vector<Tensor> parameters, bool) {
    return std::make_unique<optim::SGD>(std::move(parameters), options);
  };
}

MakeOptimizer adam(const optim::AdamOptions& options) {
  return [=](std::vector<Tensor> parameters, bool is_secret) -> std::unique_ptr<optim::Optimizer> {
    if (is_secret) return std::make_unique<secret::Adam>(std::move(parameters), options);
    return std::make_unique<optim::Adam>(std::move(parameters), options);
  };
}

MakeOptimizer rmsprop(const optim::RMSpropOptions& options) {
  return [=](std::vector<Tensor> parameters, bool is_secret) -> std::unique_ptr<optim::Optimizer> {
    if (is_secret) return std::make_unique<secret::RMSprop>(std::move(parameters), options);
    return std::make_unique<optim::RMSprop>(std::move(parameters), options);
  };
}

std::vector<std::pair<std::string, MakeOptimizer>> optimizers() {
  return {{"SGD", sgd(0.1)},
          {"SGD with momentum",
           sgd(optim::SGDOptions(0.05).momentum(0.9).weight_decay(0.01).nesterov(true))},
          {"Adam", adam(0.01)},
          {"Adam with options",
           adam(optim::AdamOptions(0.01).eps(1e-2).weight_decay(0.01).amsgrad(true))},
          {"RMSprop", rmsprop(0.002)},
          {"RMSprop with options", rmsprop(optim::RMSpropOptions(0.002)
                                               .alpha(0.9)
                                               .eps(1e-2)
                                               .weight_decay(0.01)
                                               .momentum(0.5)
                                               .centered(true))}};
}

/// A network, an optimiser, and a step with clipping.
struct Learner {
  /// With a session, or with none if it is to be traced.
  Learner(const MakeOptimizer& make, bool is_secret, Session* session = nullptr) {
    torch::manual_seed(3);
    model = nn::Sequential(nn::Linear(nn::LinearOptions(3, 6).bias(false)), nn::BatchNorm1d(6),
                           nn::Tanh(), nn::Linear(6, 3));
    move_to_grid(*model);
    if (session != nullptr) secret::share(*session, *model);
    optimizer = make(model->parameters(), is_secret);
  }

  Tensor step(const Tensor& x, const Tensor& y) {
    optimizer->zero_grad();
    Tensor loss = F::cross_entropy(model->forward(x), y);
    loss.backward();
    if (x.is_cpu()) {
      nn::utils::clip_grad_norm_(model->parameters(), 0.5);
    } else {
      secret::clip_grad_norm_(model->parameters(), 0.5);
    }
    optimizer->step();
    return loss;
  }

  nn::Sequential model;
  std::unique_ptr<optim::Optimizer> optimizer;
};

void expect_near(const nn::Module& got, const nn::Module& expected, double tolerance) {
  for (const auto& item : got.named_parameters())
    EXPECT_LT(units_off(item.value(), expected.named_parameters()[item.key()]) * unit, tolerance)
        << item.key();
  for (const auto& item : got.named_buffers())
    EXPECT_LT(units_off(item.value(), expected.named_buffers()[item.key()]) * unit, tolerance)
        << item.key();
}

class Learning : public ::testing::TestWithParam<std::string> {
 protected:
  Learning() { torch::manual_seed(1); }
  Session session = Session::local(tercet::for_training({.protocol = GetParam()}));
};

INSTANTIATE_TEST_SUITE_P(Protocols, Learning,
                         ::testing::Values("beaver", "snn", "fss", "replicated", "plain"),
                         [](const auto& test) { return test.param; });

TEST_P(Learning, ALinearLayerLearnsAFourRowTable) {
  const Tensor x = torch::tensor({{0.F, 0.F}, {0.F, 1.F}, {1.F, 0.F}, {1.F, 1.F}}),
               y = x.slice(1, 0, 1);
  nn::Linear clear(2, 1), hidden(std::dynamic_pointer_cast<nn::LinearImpl>(clear->clone()));
  secret::share(session, *hidden);
  const Tensor hidden_x = secret::share(session, x), hidden_y = secret::share(session, y);
  const auto step = [](nn::Linear& model, const Tensor& rows, const Tensor& answers) {
    optim::SGD optimizer(model->parameters(), 0.1);
    optimizer.zero_grad();
    Tensor loss = (model(rows) - answers).pow(2).sum();
    loss.backward();
    optimizer.step();
    return loss;
  };
  for (int i = 0; i < 60; ++i)
    EXPECT_LT(units_off(step(hidden, hidden_x, hidden_y), step(clear, x, y)), 24) << i;
  EXPECT_LT(units_off(hidden(hidden_x), y) * unit, 1e-3);
}

TEST_P(Learning, OptimisersFollowTheFloatRun) {
  const Tensor x = uniform({8, 3}), y = torch::randint(3, {8}, at::kLong);
  const Tensor hidden_x = secret::share(session, x), hidden_y = secret::share(session, y);
  for (const auto& [name, make] : optimizers()) {
    SCOPED_TRACE(name);
    Learner clear(make, false), hidden(make, true, &session);
    for (int i = 0; i < 20;
         ++i) {  // nothing is opened, so the session runs when enough has piled up
      clear.step(x, y);
      hidden.step(hidden_x, hidden_y);
    }
    expect_near(*hidden.model, *clear.model, 1e-3);
  }
}

class Steps : public Learning {};
INSTANTIATE_TEST_SUITE_P(Default, Steps, ::testing::Values("beaver"));

TEST_P(Steps, ASmallLearningRateDoesNotRoundToZero) {
  const Tensor w = secret::share(session, torch::zeros({4000}).requires_grad_());
  optim::SGD optimizer({w}, 1e-7);  // a tenth of a unit
  w.mutable_grad() = secret::share(session, torch::ones({4000}));
  for (int i = 0; i < 10; ++i) optimizer.step();
  EXPECT_NEAR(secret::get(w).mean().item<double>(), -1e-6, 1e-7);
}

TEST_P(Steps, AdamIsRightForGradientsOfAnySizeAndLibTorchsIsRefused) {
  const Tensor gradient = torch::tensor({0.0F, 0x1p-13F, -0x1p-10F, 0.125F, -1.0F, 200.0F});
  const Tensor clear = torch::zeros({6}).requires_grad_(), hidden = secret::share(session, clear);
  clear.mutable_grad() = gradient;
  hidden.mutable_grad() = secret::share(session, gradient);
  optim::Adam theirs({clear}), stock({hidden});
  secret::Adam ours({hidden});
  EXPECT_THAT([&] { stock.step(); }, IsRefused("use tercet::torch::Adam"));
  for (int i = 0; i < 50; ++i) {
    theirs.step();
    ours.step();
  }
  EXPECT_LT(units_off(hidden, clear) * unit, 0.01 * 50 * 1e-3);
}

TEST_P(Steps, AdamGoesOnFromLibTorchsStateUnderChangingBetas) {
  const Tensor gradient = torch::tensor({0x1p-10F, 0.125F, -1.0F, 20.0F});
  const Tensor clear = torch::zeros({4}).requires_grad_(), hidden = secret::share(session, clear);
  optim::Adam theirs({clear}, 0.1);
  secret::Adam ours({hidden}, 0.1);
  clear.mutable_grad() = gradient * 2;
  for (int i = 0; i < 3; ++i) theirs.step();
  const Tensor start = clear.detach().clone();
  const optim::OptimizerParamState& state = *theirs.state().at(clear.unsafeGetTensorImpl());
  ours.state()[hidden.unsafeGetTensorImpl()] = state.clone();  // it has the same tensors
  clear.mutable_grad() = gradient;
  hidden.mutable_grad() = secret::share(session, gradient);
  for (const double decay : {0.95, 0.9, 0.8, 0.85}) {
    for (optim::Optimizer* optimizer : std::array<optim::Optimizer*, 2>{&ours, &theirs}) {
      dynamic_cast<optim::AdamOptions&>(optimizer->param_groups()[0].options())
          .betas({decay, decay + 0.04});
      optimizer->step();
    }
  }
  EXPECT_LT(units_off(hidden, clear - start) * unit, 2e-3);
}

TEST_P(Steps, AdamGoesOnWhenThePrecisionGrows) {
  const Tensor gradient = torch::tensor({0x1p-10F, 0.125F, -1.0F, 20.0F});
  const Tensor clear = torch::zeros({4}).requires_grad_(), hidden = secret::share(session, clear);
  const auto options = optim::AdamOptions(0.1).amsgrad(true);
  optim::Adam theirs({clear}, options);
  secret::Adam ours({hidden}, options);
  const auto step = [&](Session& place, double factor) {
    clear.mutable_grad() = gradient * factor;
    hidden.mutable_grad() = secret::share(place, clear.grad());
    theirs.step();
    ours.step();
  };
  for (const double factor : {3, 1, 2}) step(session, factor);
  Session wide = Session::local({.ring_bits = 128, .frac_bits = 32});
  const auto& state = dynamic_cast<optim::AdamParamState&>(*ours.state().begin()->second);
  for (const Tensor& x : {hidden, state.exp_avg(), state.exp_avg_sq(), state.max_exp_avg_sq()})
    x.set_data(secret::share(wide, secret::get(x)));
  for (const double factor : {1, 2}) step(wide, factor);
  EXPECT_LT(units_off(hidden, clear) * unit, 2e-3);
}

TEST_P(Steps, ClippingKeepsItsDigitsAtALargeNorm) {
  const Tensor w = secret::share(session, torch::zeros({2}).requires_grad_());
  w.mutable_grad() = secret::share(session, torch::tensor({300.0F, -400.0F}));
  secret::clip_grad_norm_({w}, 0.01);
  EXPECT_LE(units_off(w.grad(), torch::tensor({0.006, -0.008})), 4);
}

TEST_P(Steps, OfTheMlpTakeAtMost70RoundsAnd12Megabytes) {
  nn::Sequential model(nn::Linear(784, 128), nn::ReLU(), nn::Linear(128, 128), nn::ReLU(),
                       nn::Linear(128, 10));
  secret::share(session, *model);
  optim::SGD optimizer(model->parameters(), 0.1);
  const auto cost = [&] {
    std::int64_t bytes = 0;
    for (const auto& [role, sent] : session.statistics().compute.bytes_sent) bytes += sent;
    return std::pair{session.statistics().compute.rounds, bytes};
  };
  for (int i = 0; i < 3; ++i) {
    const Tensor x = secret::share(session, uniform({128, 784}));
    const Tensor y = secret::share(session, torch::randint(10, {128}, at::kLong));
    const auto [rounds, bytes] = cost();
    optimizer.zero_grad();
    F::cross_entropy(model->forward(x), y).backward();
    optimizer.step();
    secret::compute(model->parameters());
    EXPECT_LE(cost().first - rounds, 70);
    EXPECT_LE(cost().second - bytes, 12'000'000);
  }
}

class Tracing : public ::testing::Test, public tercet::testing::Trio {
 protected:
  Tracing() {
    torch::manual_seed(1);
    for (int role = 0; role < 3; ++role) give_settings(role, tercet::for_training());
  }

  static tercet::Array array_of(const Tensor& x) {
    const Tensor dense = x.detach().to(at::kDouble).contiguous();
    return {x.sizes().vec(),
            std::vector(dense.data_ptr<double>(), dense.data_ptr<double>() + x.numel())};
  }

  /// Alice has x and the model, and bob has y.
  tercet::testing::Outcomes train(const tercet::Plan& plan, const nn::Module& model,
                                  const tercet::Schedule& schedule, const Tensor& x,
                                  const Tensor& y) {
    std::array<tercet::NamedArrays, 3> inputs{{{{"x", array_of(x)}}, {{"y", array_of(y)}}}};
    secret::save_state(model, path("first"));
    for (const auto& file : std::filesystem::directory_iterator(path("first")))
      inputs[0][file.path().stem()] = tercet::load_npy(file.path());
    return together([&](int role) {
      return tercet::Party(options(role)).train(plan, schedule, inputs.at(role));
    });
  }

  const secret::TrainingRoles roles{
      {{"x", torch::empty({8, 3}), {"alice"}}, {"y", torch::empty({8}, at::kLong), {"bob"}}},
      "alice",
      {"bob"},
      {"alice"}};
};

TEST_F(Tracing, APlanTrainsAsTheStepDoesWithAChangingRate) {
  const Tensor x = uniform({24, 3}), y = torch::randint(3, {24}, at::kLong);
  const tercet::Schedule schedule{.epochs = 4, .learning_rates = {{7, 0.003}}};
  for (const auto& [name, make] : optimizers()) {
    SCOPED_TRACE(name);
    Learner clear(make, false), traced(make, true);
    const tercet::Plan plan =
        tercet::Plan::from_json(secret::trace_training(*traced.model, *traced.optimizer, roles,
                                                       [&](const std::vector<Tensor>& batch) {
                                                         return traced.step(batch[0], batch[1]);
                                                       })
                                    .to_json());
    expect_near(*traced.model, *clear.model, 1e-12);
    EXPECT_TRUE(traced.optimizer->state().empty());
    const tercet::testing::Outcomes outcomes = train(plan, *traced.model, schedule, x, y);

    const tercet::training::Step step(plan);
    tercet::training::Order order(step, schedule, 24);
    for (int number = 1; const double loss : outcomes[0].get().at("loss").to_vector<double>()) {
      if (number == 7) clear.optimizer->param_groups()[0].options().set_lr(0.003);
      const Tensor rows = torch::tensor(order.rows_of(number++));
      EXPECT_NEAR(loss, clear.step(x.index({rows}), y.index({rows})).item<double>(), 1e-3);
    }
    std::filesystem::create_directory(path("last"));
    for (const auto& [state, values] : outcomes[1].get())
      save_npy(path("last") / (state + ".npy"), values);
    secret::load_state(*traced.model, path("last"));
    expect_near(*traced.model, *clear.model, 1e-3);
  }
}

TEST_F(Tracing, DropoutChangesFromStepToStepAndOwnersCheckTheirLabels) {
  nn::Sequential model(nn::Dropout(0.5), nn::Linear(3, 3));
  model->parameters()[0].data()[0][0] = 0.123456789;
  optim::SGD optimizer(model->parameters(), 0.1);
  const auto step = [&](const std::vector<Tensor>& batch) {
    return F::cross_entropy(model->forward(batch[0]), batch[1]);
  };
  const tercet::Plan plan = secret::trace_training(*model, optimizer, roles, step);
  EXPECT_THAT(plan.to_json(), ::testing::Not(::testing::HasSubstr("0.12345")));

  const Tensor x = uniform({8, 3}), y = torch::zeros({8});
  std::vector<double> losses =
      train(plan, *model, {.epochs = 6}, x, y)[0].get().at("loss").to_vector<double>();
  std::ranges::sort(losses);
  for (std::size_t i = 1; i < losses.size(); ++i) EXPECT_GT(losses[i] - losses[i - 1], 1e-4);

  y[5] = 3;
  const tercet::testing::Outcomes outcomes = train(plan, *model, {}, x, y);
  EXPECT_THAT([&] { outcomes[1].get(); }, IsRefused("a label outside its 3 classes at [5]"));
  EXPECT_THAT([&] { outcomes[0].get(); },
              tercet::testing::Fails(tercet::Failure::peer, "its input was refused"));

  const auto peeking = [&](const std::vector<Tensor>& batch) {
    return step(batch) * batch[0].sum().item<float>();
  };
  EXPECT_THAT([&] { secret::trace_training(*model, optimizer, roles, peeking); },
              IsRefused("cannot look at a value"));
  EXPECT_TRUE(model->parameters()[0].is_cpu());

  const auto with_two_uses = [&](const std::vector<Tensor>& batch) {
    const Tensor loss = step(batch), wide = torch::cat({batch[0], batch[0]}, 1);
    return loss + F::cross_entropy(wide, batch[1], F::CrossEntropyFuncOptions().ignore_index(-1));
  };
  const tercet::Plan both = secret::trace_training(*model, optimizer, roles, with_two_uses);
  EXPECT_EQ(both.notes().at("classes of y"), "3");
  EXPECT_FALSE(both.notes().contains("ignored label of y"));
}

TEST_F(Tracing, RefusesAStepThatChangesAParameterItselfOrUsesItAfterwards) {
  nn::Linear model(3, 3);
  optim::SGD optimizer(model->parameters(), 0.1);
  using Action = std::function<void()>;
  const auto trace = [&](const Action& finish) {
    return [&, finish] {
      secret::trace_training(*model, optimizer, roles, [&](const std::vector<Tensor>& batch) {
        Tensor loss = F::cross_entropy(model(batch[0]), batch[1]);
        loss.backward();
        const at::NoGradGuard no_gradients;
        finish();
        return loss;
      });
    };
  };
  const Tensor& weight = model->weight;
  EXPECT_NO_THROW(trace([&] { optimizer.step(); })());
  for (const Action& change : std::vector<Action>{
           [&] { weight.data().clamp_(-1, 1); }, [&] { weight[0].zero_(); },
           [&] { weight.add_(weight.grad(), -0.1); }, [&] { weight.set_data(weight * 2); }}) {
    EXPECT_THAT(trace(change), IsRefused("changes the parameter weight by more than"));
  }
  const Action look = [&] {
    optimizer.step();
    weight.sum();
  };
  EXPECT_THAT(trace(look), IsRefused("after the optimiser has changed it"));
}

}  // namespace
}  // namespace tercet_torch_tests
