// LibTorch's optimisers that keep squares, with states at scales of their own.

#include "optimizers.h"

#include <torch/optim/sgd.h>

#include <cmath>
#include <utility>

#include "base/require.h"
#include "storage.h"
#include "tercet/torch.h"
#include "trace.h"
#include "updates.h"

namespace tercet::backend {
namespace {

namespace optim = ::torch::optim;

/// Its tensors are scaled as updates.h says, and not LibTorch's.
template <class Stock>
struct SecretState final : Stock {
  int square_bits = 0;

  std::unique_ptr<optim::OptimizerParamState> clone() const override {
    return std::make_unique<SecretState>(*this);
  }
};
using SecretAdamState = SecretState<optim::AdamParamState>;
using SecretRmspropState = SecretState<optim::RMSpropParamState>;

/// Takes over a moment that LibTorch's optimiser has left on the CPU, if there is one.
at::Tensor secret_moment(const at::Tensor& parameter, const at::Tensor& theirs, double factor) {
  if (!theirs.defined()) return allocate(parameter.sizes(), parameter.scalar_type());
  require(theirs.is_cpu(),
          "LibTorch's moments round to zero when they are shared; leave them on the CPU, and the "
          "next step converts and shares them");
  return parameter.clone().copy_(theirs * factor);
}

void take_over(SecretAdamState& state, const at::Tensor& parameter,
               const optim::AdamParamState& clear) {
  const auto factors = moment_factors(clear.step(), state.square_bits);
  state.step(clear.step())
      .exp_avg(secret_moment(parameter, clear.exp_avg(), factors[0]))
      .exp_avg_sq(secret_moment(parameter, clear.exp_avg_sq(), factors[1]))
      .max_exp_avg_sq(secret_moment(parameter, clear.max_exp_avg_sq(), factors[2]));
}

void take_over(SecretRmspropState& state, const at::Tensor& parameter,
               const optim::RMSpropParamState& clear) {
  state.step(clear.step())
      .square_avg(secret_moment(parameter, clear.square_avg(), std::ldexp(1, state.square_bits)))
      .grad_avg(secret_moment(parameter, clear.grad_avg(), 1))
      .momentum_buffer(secret_moment(parameter, clear.momentum_buffer(), 1));
}

void scale_squares(SecretAdamState& state, double factor) {
  state.exp_avg_sq().mul_(factor);
  state.max_exp_avg_sq().mul_(factor);
}

void scale_squares(SecretRmspropState& state, double factor) { state.square_avg().mul_(factor); }

/// For the precision that `parameter` has now, and with one more step counted.
template <class Stock>
SecretState<Stock>& next_state(const at::Tensor& parameter,
                               std::unique_ptr<optim::OptimizerParamState>& state) {
  const int bits = frac_bits_of(read_compact(parameter));
  if (!state) state = std::make_unique<Stock>();
  if (dynamic_cast<SecretState<Stock>*>(state.get()) == nullptr) {
    auto secret = std::make_unique<SecretState<Stock>>();
    secret->square_bits = bits;
    take_over(*secret, parameter, dynamic_cast<Stock&>(*state));
    state = std::move(secret);
  }
  auto& moments = dynamic_cast<SecretState<Stock>&>(*state);
  if (const int more = bits - std::exchange(moments.square_bits, bits); more != 0)
    scale_squares(moments, std::ldexp(1, more));
  moments.step(moments.step() + 1);
  return moments;
}

/// Calls `update` with each parameter that has a gradient, its options and its state.
template <class Options, class Stock, class Update>
at::Tensor take_step(optim::Optimizer& optimizer, const optim::Optimizer::LossClosure& closure,
                     const Update& update) {
  at::Tensor loss;
  if (closure) {
    const at::AutoGradMode with_gradients(true);
    loss = closure();
  }
  const at::NoGradGuard no_gradients;
  for (optim::OptimizerParamGroup& group : optimizer.param_groups()) {
    for (const at::Tensor& parameter : group.params()) {
      if (!parameter.grad().defined()) continue;
      update(parameter, dynamic_cast<const Options&>(group.options()),
             next_state<Stock>(parameter, optimizer.state()[parameter.unsafeGetTensorImpl()]));
    }
  }
  return loss;
}

void update_adam(const at::Tensor& parameter, const optim::AdamOptions& options,
                 const SecretAdamState& moments) {
  const auto [first_decay, second_decay] = options.betas();
  adam_step(parameter, parameter.grad(),
            {moments.exp_avg(), moments.exp_avg_sq(),
             options.amsgrad() ? moments.max_exp_avg_sq() : at::Tensor(), moments.square_bits},
            {moments.step(), options.lr(), first_decay, second_decay, options.eps(),
             options.weight_decay()});
}

void update_rmsprop(const at::Tensor& parameter, const optim::RMSpropOptions& options,
                    const SecretRmspropState& moments) {
  rmsprop_step(
      parameter, parameter.grad(),
      {moments.square_avg(), options.centered() ? moments.grad_avg() : at::Tensor(),
       options.momentum() > 0 ? moments.momentum_buffer() : at::Tensor(), moments.square_bits},
      {options.lr(), options.alpha(), options.eps(), options.weight_decay(), options.momentum()});
}

}  // namespace

std::unique_ptr<optim::OptimizerParamState> declare_moments(TrainingBuilder& builder,
                                                            const std::string& name,
                                                            const Tensor& parameter,
                                                            const optim::OptimizerOptions& options,
                                                            State& moments) {
  const auto moment = [&](const std::string& kind) {
    const std::string whole = kind + " of " + name;
    return moments
        .emplace_back(whole, from_value(builder.state(whole, parameter.dtype(), parameter.shape())))
        .second;
  };
  if (const auto* sgd = dynamic_cast<const optim::SGDOptions*>(&options)) {
    require(sgd->dampening() == 0,
            "a traced step cannot have dampening, which SGD leaves out of its first step");
    auto state = std::make_unique<optim::SGDParamState>();
    if (sgd->momentum() != 0) state->momentum_buffer(moment("momentum"));
    return state;
  }
  if (const auto* rmsprop = dynamic_cast<const optim::RMSpropOptions*>(&options)) {
    auto state = std::make_unique<SecretRmspropState>();
    state->square_bits = frac_bits_of(parameter);
    state->square_avg(moment("second moment"));
    if (rmsprop->centered()) state->grad_avg(moment("first moment"));
    if (rmsprop->momentum() > 0) state->momentum_buffer(moment("momentum"));
    return state;
  }
  auto state = std::make_unique<SecretAdamState>();
  state->square_bits = frac_bits_of(parameter);
  state->exp_avg(moment("first moment"));
  state->exp_avg_sq(moment("second moment"));
  if (dynamic_cast<const optim::AdamOptions&>(options).amsgrad())
    state->max_exp_avg_sq(moment("largest moment"));
  return state;
}

}  // namespace tercet::backend

namespace tercet::torch {

at::Tensor Adam::step(LossClosure closure) {
  return backend::take_step<::torch::optim::AdamOptions, ::torch::optim::AdamParamState>(
      *this, closure, backend::update_adam);
}

at::Tensor RMSprop::step(LossClosure closure) {
  return backend::take_step<::torch::optim::RMSpropOptions, ::torch::optim::RMSpropParamState>(
      *this, closure, backend::update_rmsprop);
}

}  // namespace tercet::torch
