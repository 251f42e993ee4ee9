#pragma once

#include <gmock/gmock.h>
#include <torch/nn.h>
#include <torch/optim.h>
#include <torch/utils.h>

#include <cmath>

#include "support/errors.h"
#include "tercet/torch.h"

namespace tercet_torch_tests {

namespace nn = torch::nn;
namespace F = nn::functional;
namespace secret = tercet::torch;
using at::Tensor;
using tercet::Session;
using tercet::testing::IsRefused;

inline const double unit = std::ldexp(1, -tercet::training_frac_bits);

/// Float32 numbers that fixed point holds exactly.
inline Tensor on_grid(const Tensor& x) { return (x * 4096).round() / 4096; }
inline Tensor uniform(at::IntArrayRef shape, double low = -1, double high = 1) {
  return on_grid(torch::rand(shape) * (high - low) + low);
}

inline void move_to_grid(nn::Module& module) {
  for (const Tensor& parameter : module.parameters())
    parameter.data().copy_(on_grid(parameter.data()));
}

/// The largest difference, in units. `got` may be secret.
inline double units_off(const Tensor& got, const Tensor& expected) {
  if (got.sizes() != expected.sizes()) return HUGE_VAL;
  if (got.numel() == 0) return 0;
  const Tensor clear = got.is_cpu() ? got : secret::get(got);
  return (clear.to(at::kDouble) - expected.to(at::kDouble)).abs().max().item<double>() / unit;
}

}  // namespace tercet_torch_tests
