#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace tercet::backend {

/// Both are kept free of their bias toward zero, and the second times 2^f, which is a square before
/// its truncation.
struct Moments {
  at::Tensor first, second;
  /// Only AMSGrad defines it.
  at::Tensor largest;
};

struct AdamRates {
  /// Counts from 1.
  std::int64_t step;
  double learning_rate, first_decay, second_decay, eps, weight_decay;
};

/// Changes `parameter` and the moments in place.
void adam_step(const at::Tensor& parameter, const at::Tensor& gradient, const Moments& moments,
               const AdamRates& rates);

}  // namespace tercet::backend
