#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>

// The steps of the optimisers that keep squares of gradients.

namespace tercet::backend {

/// LibTorch's moments would round to zero. These are theirs, divided by the bias that its default
/// betas have at that step, and the second times 2^`square_bits`. The largest has only that factor.
struct Moments {
  at::Tensor first, second;
  /// Only AMSGrad defines it.
  at::Tensor largest;
  /// Best the fractional bits, since a square then needs no truncation.
  int square_bits;
};

/// What LibTorch's first, second and largest moment are multiplied by, after `step` steps.
std::array<double, 3> moment_factors(std::int64_t step, int square_bits);

struct AdamRates {
  /// Counts from 1.
  std::int64_t step;
  double learning_rate, first_decay, second_decay, eps, weight_decay;
};

/// Changes `parameter` and the moments in place.
void adam_step(const at::Tensor& parameter, const at::Tensor& gradient, const Moments& moments,
               const AdamRates& rates);

/// LibTorch's, but `square` is times 2^`square_bits`.
struct RmspropMoments {
  at::Tensor square;
  /// Only the centred form defines the first, and only one with momentum the second.
  at::Tensor mean, buffer;
  int square_bits;
};

struct RmspropRates {
  double learning_rate, decay, eps, weight_decay, momentum;
};

/// Changes `parameter` and the moments in place.
void rmsprop_step(const at::Tensor& parameter, const at::Tensor& gradient,
                  const RmspropMoments& moments, const RmspropRates& rates);

}  // namespace tercet::backend
