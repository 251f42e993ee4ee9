// Results and gradients, against LibTorch's in double precision.

#include <functional>
#include <optional>

#include "torch/fixtures.h"
#include "worker/cluster.h"

namespace tercet_torch_tests {
namespace {

using Tensors = std::vector<Tensor>;

struct Case {
  std::string name;
  /// What no element of the result, or of a gradient, may be off by.
  double units;
  /// Floating ones get gradients.
  Tensors inputs;
  std::function<Tensor(const Tensors&)> forward;
  /// Its parameters get gradients too, and its buffers are compared.
  std::shared_ptr<nn::Module> module = {};
};

#define OF(...) [=]([[maybe_unused]] const Tensors& x) mutable -> Tensor { return __VA_ARGS__; }

Tensor labels(at::IntArrayRef shape, std::int64_t classes, std::int64_t low = 0) {
  return torch::randint(low, classes, shape, at::kLong);
}

/// In the place of `like`.
Tensor known(const Tensor& value, const Tensor& like) {
  const Tensor typed = value.is_floating_point() ? value.to(like.scalar_type()) : value;
  return like.is_cpu() ? Tensor(typed) : secret::constant(typed);
}

template <class Module>
Case layer(const std::string& name, double units, Module module, at::IntArrayRef shape) {
  return {name, units, {uniform(shape)}, OF(module->forward(x[0])), module.ptr()};
}

template <class Module>
Case recurrent(const std::string& name, Module module) {
  return {name, 16, {uniform({3, 2, 3})}, OF(std::get<0>(module->forward(x[0]))), module.ptr()};
}

std::vector<Case> arithmetic() {
  const Tensors one{uniform({3, 4})}, two{uniform({3, 4}), uniform({3, 4})};
  const Tensors ranks{uniform({2, 3, 4}), uniform({3, 1}), uniform({})};
  const Tensors flat{two[0].view(-1), two[1].view(-1)};
  const Tensors positive{uniform({3, 4}, 0.5, 2)};
  return {
      {"add", 0, two, OF(x[0] + x[1] + 2)},
      {"subtract", 0, two, OF(x[0] - x[1] - (1 - x[0]))},
      {"multiply", 1, two, OF(x[0] * x[1])},
      {"divide by a number", 2, one, OF(x[0] / 3)},
      {"divide", 4, {one[0], positive[0]}, OF(x[0] / x[1])},
      {"in place", 4, two, OF(((x[0].clone() += x[1]) -= x[0] * 3).mul_(x[1]).div_(7))},
      {"ranks", 3, ranks, OF(x[0] * x[1] + x[1] - x[2] * x[0])},
      {"matmul", 1, {uniform({3, 5}), uniform({5, 2})}, OF(x[0].matmul(x[1]))},
      {"matmul of stacks",
       2,
       {uniform({2, 3, 5}), uniform({2, 1, 2, 5})},
       OF(x[0].matmul(x[1].mT()))},
      {"matmul of vectors",
       2,
       {uniform({3, 5}), uniform({5})},
       OF(x[0].matmul(x[1]) + x[1].dot(x[1]))},
      {"addmm",
       3,
       {uniform({2}), uniform({3, 5}), uniform({5, 2})},
       OF(at::addmm(x[0], x[1], x[2], 0.5, 0.3))},
      {"sum", 0, ranks, OF(x[0].sum({0, 2}) + x[0].sum() + x[1].sum(1, true))},
      {"mean", 2, ranks, OF(x[0].mean({0, 2}) + x[0].mean())},
      {"pow", 4, one, OF(x[0].pow(2) + x[0].pow(3))},
      {"roots", 8, positive, OF(x[0].sqrt() + x[0].rsqrt() + x[0].pow(1.5))},
      {"exp and log", 4, positive, OF((-x[0]).exp() + x[0].log())},
      {"log1p and expm1", 6, positive, OF(x[0].log1p() + (-x[0]).expm1())},
      {"reciprocal and erf", 8, positive, OF(x[0].reciprocal() + x[0].erf())},
      {"addcmul and lerp", 6, two,
       OF(at::addcmul(x[0], x[0], x[1], 0.3) + at::lerp(x[0], x[1], 0.7))},
      {"addmv and baddbmm", 6, ranks,
       OF(at::baddbmm(x[2], x[0], x[0].mT()) + at::addmv(x[2], x[0][0], x[0][1][0]))},
      {"steps", 0, two,
       OF((x[0] * 3).floor() + x[0].ceil() + x[1].sign() +
          at::minimum(x[0], x[1]).masked_fill(x[0].gt(0).logical_and(x[1].le(0)), 2))},
      {"sorted", 0, flat,
       OF(std::get<0>(x[0].sort(0, true)) + std::get<0>(x[1].min(0)) + x[0].argmin() +
          x[1].gt(0.9).any())},
      {"sin and cos", 6, one, OF(x[0].sin() + x[0].cos())},
      {"asin", 6, {uniform({20}, -0.8, 0.8)}, OF(x[0].asin())},
      {"sinh", 4, one, OF(x[0].sinh())},
      {"variance and norm", 20, one, OF(x[0].var(1) + x[0].std(1, false) + x[0].norm())},
      {"choices", 0, two,
       OF(at::where(x[0] > x[1], x[0], -x[1]).clamp(-0.5, 0.5) + at::maximum(x[0], x[1]))},
      {"largest", 0, one,
       OF(std::get<0>(x[0].max(1)) + std::get<0>(x[0].topk(2)).sum(1) +
          x[0].abs().cumsum(0).sum(1))},
  };
}

std::vector<Case> views() {
  const Tensors block{uniform({2, 3, 4}), uniform({4})};
  const auto written = [](const Tensors& x) {
    Tensor y = x[0].clone();
    y.select(1, 2).mul_(x[1]);
    y.slice(2, 1, 4, 2).transpose(0, 1).add_(x[0].slice(2, 0, 2).transpose(0, 1));
    y[1][0][3] = 5;
    return y;
  };
  const Tensor picks = torch::tensor({2, 0, 2, 2, 2, 2, 1});
  return {
      {"views", 0, block,
       OF(x[0].permute({2, 0, 1}).reshape({4, 6}).slice(1, 1, 6, 2) +
          x[1].unsqueeze(1).expand({4, 3}))},
      {"written views", 2, block, written},
      {"joins", 0, block,
       OF(at::cat({x[0].flip({1}), at::stack({x[0][1], x[0][0].tril()})}, -1).split(3, -1)[1])},
      {"public indices", 0, block,
       OF(x[0].index({at::indexing::Slice(), known(picks - 1, x[0])}) +
          x[0].index_select(1, known(picks, x[0])))},
      {"secret indices",
       1,
       {block[0], labels({5}, 3, -3)},
       OF(x[0].index({at::indexing::Slice(), x[1]}))},
      {"gather", 0, {block[0], labels({2, 2, 3}, 3)}, OF(x[0].gather(1, x[1]))},
      {"scatter",
       0,
       {block[0], uniform({2, 1, 4}), labels({2, 1, 4}, 3)},
       OF(x[0].scatter(1, x[2], x[1]) + x[0].triu())},
      {"pad", 0, block, OF(at::constant_pad_nd(x[0], {1, 2, -1, 0}, 0.5))},
  };
}

std::vector<Case> activations() {
  const Tensors x0{
      at::cat({uniform({20}, -3, 3), torch::tensor({0.0F, 1.0F, -1.0F, 7.5F, -9.0F})})};
  const Tensors rows{uniform({3, 5}, -4, 4)};
  return {
      {"relu", 0, x0, OF(x[0].relu() + x[0].neg().relu_())},
      {"leaky_relu", 4, x0,
       OF(at::leaky_relu(x[0], 0.1) +
          F::leaky_relu(-x[0], F::LeakyReLUFuncOptions().inplace(true)))},
      {"hardtanh", 0, x0, OF(at::hardtanh(x[0]) + at::relu6(x[0]))},
      {"elu", 8, x0, OF(at::elu(x[0], 0.7) + at::selu(x[0]))},
      {"sigmoid", 4, x0, OF(x[0].sigmoid())},
      {"tanh", 6, x0, OF(x[0].tanh())},
      {"gelu", 10, x0, OF(at::gelu(x[0]))},
      {"gelu by tanh", 10, x0, OF(at::gelu(x[0], "tanh"))},
      {"silu", 20, x0, OF(at::silu(x[0]))},
      {"softplus", 5, x0, OF(at::softplus(x[0], 2, 3) + at::log_sigmoid(x[0]))},
      {"softmax", 5, rows, OF(x[0].softmax(1))},
      {"log_softmax", 8, rows, OF(x[0].log_softmax(0))},
  };
}

std::vector<Case> layers() {
  nn::BatchNorm1d frozen(3);
  frozen->eval();
  frozen->running_var.fill_(0.5);
  const nn::Embedding embedding(nn::EmbeddingOptions(40, 3).padding_idx(2));
  nn::MultiheadAttention attention(4, 2);
  nn::TransformerEncoderLayer encoder(
      nn::TransformerEncoderLayerOptions(8, 2).dim_feedforward(6).dropout(0));
  const Tensor causal = torch::full({3, 3}, -HUGE_VAL).triu(1);
  const Tensors heads{uniform({1, 2, 3, 4}), uniform({1, 2, 3, 4}), uniform({1, 2, 3, 4})};
  return {
      layer("Linear", 2, nn::Linear(4, 3), {2, 5, 4}),
      layer("Conv1d", 2, nn::Conv1d(nn::Conv1dOptions(2, 3, 2).padding(3)), {2, 2, 5}),
      layer("Conv2d", 2,
            nn::Conv2d(nn::Conv2dOptions(4, 6, {3, 2})
                           .stride({2, 3})
                           .padding({1, 0})
                           .dilation({1, 2})
                           .groups(2)),
            {2, 4, 6, 7}),
      layer(
          "ConvTranspose2d", 2,
          nn::ConvTranspose2d(
              nn::ConvTranspose2dOptions(4, 2, 3).stride(2).padding(1).output_padding(1).groups(2)),
          {2, 4, 3, 2}),
      layer("MaxPool2d", 0,
            nn::MaxPool2d(nn::MaxPool2dOptions(3).stride(2).padding(1).ceil_mode(true)),
            {2, 2, 6, 5}),
      layer("MaxPool1d", 0, nn::MaxPool1d(2), {2, 7}),
      {"max pooling of ties", 0, {uniform({2, 4, 4}).round()}, OF(at::max_pool2d(x[0], 2, 1))},
      layer("AvgPool2d", 5,
            nn::AvgPool2d(nn::AvgPool2dOptions(3).stride(2).padding(1).count_include_pad(false)),
            {2, 2, 6, 5}),
      layer("AdaptiveAvgPool2d", 5, nn::AdaptiveAvgPool2d(nn::AdaptiveAvgPool2dOptions({3, 2})),
            {2, 2, 5, 5}),
      layer("BatchNorm2d", 48, nn::BatchNorm2d(2), {3, 2, 2, 2}),
      layer("BatchNorm1d in evaluation", 8, frozen, {4, 3}),
      layer("LayerNorm", 32, nn::LayerNorm(nn::LayerNormOptions({2, 4})), {3, 2, 4}),
      layer("GroupNorm", 40, nn::GroupNorm(2, 4), {2, 4, 5}),
      layer("Dropout", 2, nn::Dropout(0.3), {5, 6}),
      layer("Dropout2d", 2, nn::Dropout2d(0.3), {3, 4, 2, 2}),
      {"Embedding", 1, {labels({2, 30}, 40)}, OF(embedding.ptr()->forward(x[0])), embedding.ptr()},
      {"attention", 8, heads, OF(at::scaled_dot_product_attention(x[0], x[1], x[2], {}, 0, true))},
      {"MultiheadAttention",
       12,
       {uniform({3, 2, 4})},
       OF(std::get<0>(attention->forward(x[0], x[0], x[0], {}, true, known(causal, x[0])))),
       attention.ptr()},
      {"TransformerEncoderLayer",
       32,
       {uniform({3, 2, 8})},
       OF(encoder->forward(x[0])),
       encoder.ptr()},
      recurrent("RNN", nn::RNN(3, 4)),
      recurrent("GRU", nn::GRU(nn::GRUOptions(3, 4).bidirectional(true))),
      recurrent("LSTM", nn::LSTM(nn::LSTMOptions(3, 4).num_layers(2))),
  };
}

std::vector<Case> losses() {
  const Tensors two{uniform({3, 4}), uniform({3, 4})};
  const Tensors chances{uniform({6}, 0.2, 0.8), uniform({6}, 0, 1).round()};
  const Tensors scores{uniform({6, 5}, -4, 4), labels({6}, 5)};
  const Tensor weights = uniform({5}, 0.5, 2);
  const auto entropy = [](const Tensors& x, const F::CrossEntropyFuncOptions& options = {}) {
    return F::cross_entropy(x[0], x[1], options);
  };
  using Options = F::CrossEntropyFuncOptions;
  return {
      {"MSE", 4, two, OF(at::mse_loss(x[0], x[1]))},
      {"MSE of each", 2, two, OF(at::mse_loss(x[0], x[1], at::Reduction::None))},
      {"L1", 4, two, OF(at::l1_loss(x[0], x[1]))},
      {"BCE", 8, chances, OF(at::binary_cross_entropy(x[0], x[1].detach()) + x[1].sum())},
      {"BCE with logits", 8, chances, OF(at::binary_cross_entropy_with_logits(x[0] * 4, x[1]))},
      {"cross-entropy", 4, scores, OF(entropy(x))},
      {"cross-entropy of each", 4, scores, OF(entropy(x, Options().reduction(torch::kNone)))},
      {"cross-entropy with weights",
       8,
       {scores[0], torch::tensor({0, -1, 4, 2, -1, 1})},
       OF(entropy(x, Options().weight(known(weights, x[0])).ignore_index(-1)))},
      {"cross-entropy of pixels", 8, {uniform({2, 3, 2, 2}), labels({2, 2, 2}, 3)}, OF(entropy(x))},
      {"smoothed cross-entropy", 8, scores, OF(entropy(x, Options().label_smoothing(0.1)))},
  };
}

using Outcome = std::vector<std::pair<std::string, Tensor>>;

/// `place` puts a tensor where the case's module already is.
Outcome outcome_of(const Case& test, const std::function<Tensor(const Tensor&)>& place,
                   bool is_explicit) {
  Tensors inputs;
  for (const Tensor& input : test.inputs)
    inputs.push_back(place(input).requires_grad_(input.is_floating_point()));
  torch::manual_seed(2);
  const Tensor y = test.forward(inputs);
  if (is_explicit) {
    y.backward(place(uniform(y.sizes())));
  } else {
    (y.dim() == 0 ? y : y.sum()).backward();
  }
  Outcome outcome{{"result", y.detach()}};
  for (const Tensor& input : inputs) {
    if (input.grad().defined()) outcome.emplace_back("input", input.grad());
  }
  if (!test.module) return outcome;
  for (const auto& item : test.module->named_parameters())
    outcome.emplace_back(item.key(), item.value().grad());
  for (const auto& item : test.module->named_buffers())
    outcome.emplace_back(item.key(), item.value());
  return outcome;
}

struct Place {
  std::string name;
  tercet::Settings settings = {};
  bool is_remote = false;
  /// Sent to alice, and not shared.
  bool is_private = false;
};

class Gradients : public ::testing::TestWithParam<Place> {
 protected:
  Gradients() {
    const tercet::Settings settings = tercet::for_training(GetParam().settings);
    if (GetParam().is_remote) cluster.emplace(settings).start();
    session = cluster ? cluster->connect() : Session::local(settings);
  }

  void check(const Case& in_the_clear, const Case& test, bool is_explicit) {
    const bool is_private = GetParam().is_private;
    if (test.module) {
      move_to_grid(*in_the_clear.module);
      for (const Tensor& x : in_the_clear.module->parameters()) x.set_data(x.to(at::kDouble));
      for (const Tensor& x : in_the_clear.module->buffers()) x.set_data(x.to(at::kDouble));
      move_to_grid(*test.module);
      is_private ? secret::send(*session, *test.module, "alice")
                 : secret::share(*session, *test.module);
    }
    const Outcome expected = outcome_of(
        in_the_clear, [](const Tensor& x) { return x.is_floating_point() ? x.to(at::kDouble) : x; },
        is_explicit);
    const Outcome got = outcome_of(
        test,
        [&](const Tensor& x) {
          return is_private ? secret::send(*session, x, "alice") : secret::share(*session, x);
        },
        is_explicit);
    ASSERT_EQ(got.size(), expected.size()) << test.name;
    for (std::size_t i = 0; i < got.size(); ++i) {
      EXPECT_LE(units_off(got[i].second, expected[i].second), test.units)
          << test.name << ": " << got[i].first
          << (is_explicit ? ", from an explicit gradient" : "");
    }
  }

  void check_all(std::vector<Case> (*make)()) {
    for (const bool is_explicit : {false, true}) {
      torch::manual_seed(1);
      const std::vector<Case> in_the_clear = make();
      torch::manual_seed(1);
      const std::vector<Case> cases = make();
      for (std::size_t i = 0; i < cases.size(); ++i)
        EXPECT_NO_THROW(check(in_the_clear[i], cases[i], is_explicit)) << cases[i].name;
    }
  }

  std::optional<tercet::testing::Cluster> cluster;
  std::optional<Session> session;
};

INSTANTIATE_TEST_SUITE_P(Everywhere, Gradients,
                         ::testing::Values(Place{"beaver"}, Place{"snn", {.protocol = "snn"}},
                                           Place{"fss", {.protocol = "fss"}},
                                           Place{"replicated", {.protocol = "replicated"}},
                                           Place{"plain", {.protocol = "plain"}},
                                           Place{"unguarded", {.guard = false}},
                                           Place{"workers", {}, true},
                                           Place{"one_worker", {}, true, true}),
                         [](const auto& test) { return test.param.name; });

TEST_P(Gradients, OfArithmetic) { check_all(arithmetic); }
TEST_P(Gradients, OfViews) { check_all(views); }
TEST_P(Gradients, OfActivations) { check_all(activations); }
TEST_P(Gradients, OfLayers) { check_all(layers); }
TEST_P(Gradients, OfLosses) { check_all(losses); }

}  // namespace
}  // namespace tercet_torch_tests
