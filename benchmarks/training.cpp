// Encrypted training, through LibTorch. docs/performance.md has the commands and figures.

#include <fmt/format.h>
#include <torch/nn.h>
#include <torch/optim.h>
#include <torch/utils.h>
#include <zlib.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "tercet/torch.h"

namespace {

namespace nn = torch::nn;
namespace secret = tercet::torch;
using at::Tensor;
using Clock = std::chrono::steady_clock;

constexpr std::int64_t batch = 128;
const std::string usage =
    "usage: tercet_training_benchmark cost [PROTOCOL [network|wide]]\n"
    "       tercet_training_benchmark accuracy mlp|lenet sgd|adam|rmsprop [PROTOCOL [FRAC_BITS]]";

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

nn::Sequential network(const std::string& name) {
  torch::manual_seed(1);
  if (name == "mlp")
    return nn::Sequential(nn::Flatten(), nn::Linear(784, 128), nn::ReLU(), nn::Linear(128, 128),
                          nn::ReLU(), nn::Linear(128, 10));
  if (name != "lenet") throw std::runtime_error(usage);
  return nn::Sequential(nn::Conv2d(1, 20, 5), nn::MaxPool2d(2), nn::ReLU(), nn::Conv2d(20, 50, 5),
                        nn::MaxPool2d(2), nn::ReLU(), nn::Flatten(), nn::Linear(800, 500),
                        nn::ReLU(), nn::Linear(500, 10));
}

void take_step(nn::Sequential& model, torch::optim::Optimizer& optimizer, const Tensor& x,
               const Tensor& y) {
  optimizer.zero_grad();
  nn::functional::cross_entropy(model->forward(x), y).backward();
  optimizer.step();
}

struct Cost {
  double milliseconds;
  std::int64_t rounds, bytes;
};

/// The time is the client's, from shared inputs to shared results.
Cost cost_of(tercet::Session& session, const std::function<void()>& work) {
  const tercet::PhaseCost before = session.statistics().compute;
  const Clock::time_point start = Clock::now();
  work();
  Cost cost{1000 * seconds_since(start), session.statistics().compute.rounds - before.rounds, 0};
  for (const auto& [role, sent] : session.statistics().compute.bytes_sent)
    cost.bytes += sent - before.bytes_sent.at(role);
  return cost;
}

std::unique_ptr<torch::optim::Optimizer> optimizer_for(const std::string& rule,
                                                       nn::Sequential& model, bool is_secret) {
  const std::vector<Tensor> parameters = model->parameters();
  if (rule == "sgd") return std::make_unique<torch::optim::SGD>(parameters, 0.1);
  if (rule == "adam") {
    return is_secret ? std::make_unique<secret::Adam>(parameters)
                     : std::make_unique<torch::optim::Adam>(parameters);
  }
  if (rule != "rmsprop") throw std::runtime_error(usage);
  const torch::optim::RMSpropOptions options(1e-3);
  return is_secret ? std::make_unique<secret::RMSprop>(parameters, options)
                   : std::make_unique<torch::optim::RMSprop>(parameters, options);
}

/// Inference and each optimiser's step in turns, each on weights that the step before has left.
bool compare_costs(const std::string& protocol, const std::string& range) {
  if (range != "network" && range != "wide") throw std::runtime_error(usage);
  tercet::Session session = tercet::Session::local(
      range == "wide" ? tercet::Settings{.protocol = protocol, .range = tercet::ValueRange::wide}
                      : tercet::for_training({.protocol = protocol}));
  nn::Sequential model = network("mlp");
  secret::share(session, *model, "alice");
  std::map<std::string, std::unique_ptr<torch::optim::Optimizer>> optimizers;
  for (const char* rule : {"sgd", "adam", "rmsprop"})
    optimizers[rule] = optimizer_for(rule, model, true);
  std::map<std::string, std::vector<Cost>> costs;
  for (int i = 0; i < 15; ++i) {
    for (const std::string name : {"sgd", "adam", "rmsprop", "inference", "unmeasured"}) {
      const Tensor x = secret::share(session, torch::rand({batch, 784}));
      const Tensor y = secret::share(session, torch::randint(10, {batch}, at::kLong));
      costs[name].push_back(cost_of(session, [&] {
        const at::AutoGradMode mode(name != "inference");
        if (name == "inference") return secret::compute({model->forward(x)});
        take_step(model, *optimizers.at(optimizers.contains(name) ? name : "sgd"), x, y);
        secret::compute(model->parameters());
      }));
    }
  }
  costs.erase("unmeasured");  // it finds its weights masked by the inference
  std::map<std::string, double> medians;
  for (auto& [name, all] : costs) {
    std::ranges::sort(all, {}, &Cost::milliseconds);
    const Cost& median = all[all.size() / 2];
    medians[name] = median.milliseconds;
    fmt::print("{} {}: {:.1f} ms, {} rounds, {:.2f} MB\n", protocol, name, median.milliseconds,
               median.rounds, static_cast<double>(median.bytes) / 1e6);
  }
  fmt::print("SGD takes {:.2f} times as long as inference, and Adam {:.2f} times as long as SGD.\n",
             medians["sgd"] / medians["inference"], medians["adam"] / medians["sgd"]);
  return medians["sgd"] <= 4 * medians["inference"];
}

/// The bytes that follow the header of one of Fashion-MNIST's files.
Tensor read_idx(const std::string& name, long header, std::int64_t size) {
  const std::string path = "/usr/share/datasets/fashion-mnist/" + name + "-ubyte.gz";
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  Tensor bytes = torch::empty({size}, at::kByte);
  if (!file || gzseek(file.get(), header, SEEK_SET) != header ||
      gzread(file.get(), bytes.data_ptr(), static_cast<unsigned>(size)) != size) {
    throw std::runtime_error("cannot read " + path + "; install Debian's dataset-fashion-mnist");
  }
  return bytes;
}

std::pair<Tensor, Tensor> fashion_mnist(const std::string& part, std::int64_t rows) {
  return {read_idx(part + "-images-idx3", 16, rows * 784).view({rows, 1, 28, 28}) / 255.0,
          read_idx(part + "-labels-idx1", 8, rows).to(at::kLong)};
}

/// One epoch of the MLP or 200 steps of LeNet, from one start and in one order. The rate falls to
/// zero in a straight line: at a steady one, the last few batches alone move the accuracy by
/// points.
bool compare_accuracy(const std::string& name, const std::string& rule,
                      const tercet::Settings& settings) {
  const auto [images, labels] = fashion_mnist("train", 60'000);
  const auto [test_images, test_labels] = fashion_mnist("t10k", 10'000);
  torch::manual_seed(2);
  std::vector<Tensor> batches = torch::randperm(60'000, at::kLong).split(batch);
  if (name == "lenet") batches.resize(200);

  tercet::Session session = tercet::Session::local(settings);
  std::vector<double> accuracies;
  for (const bool is_secret : {false, true}) {
    nn::Sequential model = network(name);
    if (is_secret) secret::share(session, *model, "alice");
    const auto optimizer = optimizer_for(rule, model, is_secret);
    const double rate = optimizer->param_groups()[0].options().get_lr();
    const auto place = [&](const Tensor& x) { return is_secret ? secret::share(session, x) : x; };
    const Clock::time_point start = Clock::now();
    for (double done = 0; const Tensor& rows : batches) {
      optimizer->param_groups()[0].options().set_lr(
          rate * (1 - done++ / static_cast<double>(batches.size())));
      take_step(model, *optimizer, place(images.index({rows})), place(labels.index({rows})));
    }
    if (is_secret) secret::get(*model);
    const double seconds = seconds_since(start);
    const torch::NoGradGuard no_gradients;
    accuracies.push_back(100 * model->forward(test_images)
                                   .argmax(1)
                                   .eq(test_labels)
                                   .to(at::kDouble)
                                   .mean()
                                   .item<double>());
    fmt::print("{} with {}, {}: {:.2f}% after {} steps, in {:.1f} s, with {} reruns\n", name, rule,
               is_secret ? settings.protocol : "float", accuracies.back(), batches.size(), seconds,
               session.statistics().reruns);
  }
  return std::abs(accuracies[0] - accuracies[1]) <= (name == "mlp" ? 0.5 : 1);
}

}  // namespace

int main(int count, char** words) try {
  const auto word = [&](int index, const std::string& fallback) {
    return index < count ? words[index] : fallback;
  };
  if (word(1, "") == "cost") return compare_costs(word(2, "beaver"), word(3, "network")) ? 0 : 1;
  if (word(1, "") != "accuracy") throw std::runtime_error(usage);
  const int frac_bits = std::stoi(word(5, std::to_string(tercet::Settings::usual_frac_bits)));
  return compare_accuracy(word(2, ""), word(3, ""),
                          {.protocol = word(4, "beaver"), .frac_bits = frac_bits})
             ? 0
             : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
