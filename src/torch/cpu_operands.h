#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "tercet/tensor.h"

// CPU tensors among the operands of the device's operators. They are the user's data, and so never
// become constants.

namespace tercet::backend {

/// A number that LibTorch has wrapped in a tensor. An infinite one counts too: it is a mask or an
/// open bound, and fits no ring.
bool is_plain_number(const at::Tensor& x);

/// Ids, labels, masks and tensors without axes go to the session of `operands`, on shares. Refused
/// if those are not on shares. Any other tensor is given back as it is.
at::Tensor shared_beside(const at::Tensor& x, at::TensorList operands);

/// `x` as a secret in the same place as `secret`: on shares, or at its workers.
Tensor placed_beside(const at::Tensor& x, const Tensor& secret);

/// The value of a tensor without axes that `shared_beside` gave. It must not reach a constant.
std::optional<double> shared_number(const at::Tensor& x);

}  // namespace tercet::backend
