// Clipping, and a training step as a plan.

#include <torch/optim/sgd.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "base/require.h"
#include "kernels/algebra.h"
#include "modules.h"
#include "optimizers.h"
#include "storage.h"
#include "tercet/torch.h"
#include "trace.h"

namespace tercet::torch {
namespace {

using namespace backend;
namespace optim = ::torch::optim;

/// While it lives, a module and its optimiser work on a trace's tensors.
class Tracing {
 public:
  Tracing(const State& state, optim::Optimizer& optimizer, Trace& trace)
      : optimizer_(optimizer), moments_(std::exchange(optimizer.state(), {})) {
    for (const auto& [name, tensor] : state)
      tensors_.emplace_back(tensor, tensor.variable_data(),
                            std::exchange(tensor.mutable_grad(), {}));
    for (const optim::OptimizerParamGroup& group : optimizer.param_groups())
      rates_.push_back(group.options().get_lr());
    // These optimisers' steps are linear in the learning rate, which the plan multiplies by later.
    for (optim::OptimizerParamGroup& group : optimizer.param_groups())
      group.options().set_lr(group.options().get_lr() / rates_[0]);
    current_trace() = &trace;
  }
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): each tensor gets back the data that it had
  ~Tracing() {
    current_trace() = nullptr;
    optimizer_.state() = std::move(moments_);
    for (std::size_t i = 0; i < rates_.size(); ++i)
      optimizer_.param_groups()[i].options().set_lr(rates_[i]);
    for (const auto& [tensor, data, gradient] : tensors_) {
      tensor.set_data(data);
      tensor.mutable_grad() = gradient;
    }
  }

 private:
  optim::Optimizer& optimizer_;
  std::remove_reference_t<decltype(optimizer_.state())> moments_;
  std::vector<std::tuple<at::Tensor, at::Tensor, at::Tensor>> tensors_;
  std::vector<double> rates_;
};

/// Null if the optimiser does not change `parameter`.
const optim::OptimizerOptions* options_for(const optim::Optimizer& optimizer,
                                           const at::Tensor& parameter) {
  for (const optim::OptimizerParamGroup& group : optimizer.param_groups()) {
    const auto is_it = [&](const at::Tensor& other) { return other.is_same(parameter); };
    if (parameter.requires_grad() && std::ranges::any_of(group.params(), is_it))
      return &group.options();
  }
  return nullptr;
}

}  // namespace

at::Tensor clip_grad_norm_(const std::vector<at::Tensor>& parameters, double max_norm) {
  require(max_norm > 0 && std::isfinite(max_norm),
          "clip_grad_norm_: max_norm must be a positive number");
  const at::NoGradGuard no_gradients;
  std::vector<at::Tensor> gradients;
  Tensor squares = zero(DType::float32);
  for (const at::Tensor& parameter : parameters) {
    if (!parameter.grad().defined()) continue;
    gradients.push_back(parameter.grad());
    squares = squares + sum(pow(read(parameter.grad()), 2));
  }
  const Tensor norm = sqrt(squares);
  // The reciprocal of a large norm would lose its digits.
  const at::Tensor excess = from_value(maximum(norm / max_norm, number(1)));
  for (const at::Tensor& gradient : gradients) gradient.div_(excess);
  return from_value(norm);
}

Plan trace_training(::torch::nn::Module& module, optim::Optimizer& optimizer,
                    const TrainingRoles& roles,
                    const std::function<at::Tensor(const std::vector<at::Tensor>&)>& step) {
  require(dynamic_cast<optim::SGD*>(&optimizer) != nullptr ||
              dynamic_cast<Adam*>(&optimizer) != nullptr ||
              dynamic_cast<RMSprop*>(&optimizer) != nullptr,
          "a traced step needs torch::optim::SGD or tercet::torch::Adam or RMSprop");
  require(!roles.model_owner.empty() && !roles.model_recipients.empty(),
          "a traced step needs an owner who brings the model, and a recipient who gets it");
  const double rate = optimizer.param_groups().at(0).options().get_lr();
  require(rate > 0, "a traced step needs a learning rate above 0");
  Trace trace{TrainingBuilder(rate, roles.frac_bits), roles.frac_bits};
  TrainingBuilder& builder = trace.builder;
  const State state = state_of(module);
  const Tracing tracing(state, optimizer, trace);

  std::vector<Tensor> before;
  State moments;
  std::vector<std::pair<at::Tensor, at::Storage>> storages;
  for (const auto& [name, tensor] : state) {
    before.push_back(builder.state(name, backend::dtype_of(tensor.scalar_type()),
                                   tensor.sizes().vec(), roles.model_owner));
    tensor.set_data(from_value(before.back()));
    if (const optim::OptimizerOptions* options = options_for(optimizer, tensor)) {
      optimizer.state()[tensor.unsafeGetTensorImpl()] =
          declare_moments(builder, name, before.back(), *options, moments);
      storages.emplace_back(tensor, tensor.storage());
      trace.parameters.emplace(tensor.storage().unsafeGetStorageImpl(),
                               TracedParameter{name, options->get_lr()});
    }
  }
  std::vector<at::Tensor> batches;
  batches.reserve(roles.data.size());
  for (const auto& [name, batch, owners] : roles.data) {
    batches.push_back(from_value(
        builder.data(name, backend::dtype_of(batch.scalar_type()), batch.sizes().vec(), owners),
        {.table = name}));
  }

  const at::Tensor loss = step(batches);
  for (const auto& [tensor, storage] : storages) {  // `set_data` writes nothing
    trace.parameters.at(storage.unsafeGetStorageImpl())
        .require_optimizer(tensor.storage().is_alias_of(storage));
  }
  trace.parameters.clear();
  for (const auto& [table, classes] : trace.labels)
    builder.require_labels(table, classes.count, classes.ignored);
  if (!roles.loss_recipients.empty()) builder.report("loss", read(loss), roles.loss_recipients);
  for (auto old = before.begin(); const auto& [name, tensor] : state) {
    Tensor next = read(tensor);
    if (options_for(optimizer, tensor) != nullptr)
      next = *old + (next - *old) * builder.learning_rate();
    builder.update(name, astype(next, old++->dtype()), roles.model_recipients);
  }
  for (const auto& [name, tensor] : moments) builder.update(name, read(tensor));
  return builder.build();
}

}  // namespace tercet::torch
