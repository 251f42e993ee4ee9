#pragma once

#include <torch/nn/module.h>
#include <torch/optim/adam.h>
#include <torch/optim/rmsprop.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tercet/tercet.h"

// Tercet as a LibTorch device, in the library tercet::torch. Stock modules, autograd and SGD work
// on its tensors. docs/reference/torch.md lists the operators; any other is refused by name.
//
// Only `get` reveals, under the session's policy. `item`, `torch::equal` and copying to the CPU,
// and so printing and saving, are refused. A plain number is public. CPU ids, labels, masks and
// tensors without axes are shared when they meet shares, and any other CPU operand is refused.

namespace tercet::torch {

TERCET_API at::Device device();

// Each of these gives a new leaf, which requires a gradient if `value` does. The session must
// outlive it. In a mask, -infinity becomes -10,000.

/// Splits a CPU tensor into shares, or has its worker share a private one.
TERCET_API at::Tensor share(Session& session, const at::Tensor& value,
                            const std::string& owner = "");
/// Gives a CPU tensor to one worker in the clear, or moves a secret one there.
TERCET_API at::Tensor send(Session& session, const at::Tensor& value, const std::string& worker);
/// A public value, which every worker sees.
TERCET_API at::Tensor constant(const at::Tensor& value);

/// Opens a tensor to this client, and gives it on the CPU.
TERCET_API at::Tensor get(const at::Tensor& value);

// The same for all of a module's parameters and buffers, in place, or for none if one is refused.
// Its gradients are dropped.

TERCET_API void share(Session& session, ::torch::nn::Module& module, const std::string& owner = "");
TERCET_API void send(Session& session, ::torch::nn::Module& module, const std::string& worker);
TERCET_API void get(::torch::nn::Module& module);

/// Runs what has been recorded for `values` now, and opens nothing.
TERCET_API void compute(const std::vector<at::Tensor>& values);

/// Between the tensors of the device and those of operations.h. Neither copies or reveals.
TERCET_API at::Tensor wrap(const Tensor& value);
TERCET_API Tensor unwrap(const at::Tensor& value);

/// LibTorch's own Adam is refused on the device, since its second moments round to zero. This one
/// keeps them with twice the fractional bits. An `eps` below four units counts as four units.
/// It converts and shares a state of LibTorch's Adam that is on the CPU.
class TERCET_API Adam : public ::torch::optim::Adam {
 public:
  using ::torch::optim::Adam::Adam;
  at::Tensor step(LossClosure closure = nullptr) override;
};

/// The same for LibTorch's RMSprop.
class TERCET_API RMSprop : public ::torch::optim::RMSprop {
 public:
  using ::torch::optim::RMSprop::RMSprop;
  at::Tensor step(LossClosure closure = nullptr) override;
};

/// Scales the gradients down so that their Euclidean norm is at most `max_norm`, and gives that
/// norm as a secret. LibTorch's function of this name needs its value, and so is refused.
TERCET_API at::Tensor clip_grad_norm_(const std::vector<at::Tensor>& parameters, double max_norm);

/// Who brings and who learns what, when `tercet party` trains from a traced step.
struct TrainingRoles {
  struct Table {
    std::string name;
    /// Only its type and shape count.
    at::Tensor batch;
    /// Its rows are theirs, one owner after the other.
    std::vector<std::string> owners;
  };

  std::vector<Table> data;
  /// Brings the first parameters and buffers.
  std::string model_owner;
  std::vector<std::string> model_recipients;
  std::vector<std::string> loss_recipients = {};
  int frac_bits = training_frac_bits;
};

/// Records one call of `step`, which gets a batch of each table, takes a step of `optimizer` and
/// returns the loss. That is SGD, or one of the two above. It is refused if anything else changes a
/// parameter, or uses one afterwards. The plan holds no value of `module`, and both are left as
/// they were.
TERCET_API Plan trace_training(
    ::torch::nn::Module& module, ::torch::optim::Optimizer& optimizer, const TrainingRoles& roles,
    const std::function<at::Tensor(const std::vector<at::Tensor>&)>& step);

/// A CPU module's parameters and buffers, for a `Federation`. bfloat16 becomes float32.
TERCET_API NamedArrays to_arrays(const ::torch::nn::Module& module);
/// Sets all of them, or none if one does not fit.
TERCET_API void assign(::torch::nn::Module& module, const NamedArrays& arrays);
/// What a client reports once it has trained the model `start`.
TERCET_API NamedArrays difference(const ::torch::nn::Module& trained, const NamedArrays& start);

/// A CPU module's parameters and buffers, as the folders of `tercet party --state` and `--trained`.
TERCET_API void save_state(const ::torch::nn::Module& module, const std::filesystem::path& folder);
TERCET_API void load_state(::torch::nn::Module& module, const std::filesystem::path& folder);

}  // namespace tercet::torch
