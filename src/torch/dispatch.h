#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <vector>

#include "kernels/call.h"

namespace tercet::backend {

/// One call of an operator, as the dispatcher passed it.
struct Call::Frame {
  const c10::FunctionSchema& schema;
  c10::ArrayRef<c10::IValue> arguments;
  const Kernel& kernel;
  /// What its floating results have, and what its plain numbers are rounded to.
  at::ScalarType floating_type;

  std::vector<bool> is_used = std::vector<bool>(arguments.size());
  /// The arguments whose elements were read.
  std::vector<bool> is_read = is_used;
  bool has_tossed = false, has_product = false, has_infinity = false;
  /// For results, once they are written.
  std::vector<std::tuple<std::size_t, std::string, std::any>> memos = {};
};

/// The defined tensors in an argument, which may be a list.
std::vector<at::Tensor> tensors_in(const c10::IValue& argument);

/// Gives each kernel all forms of its operator: with tensors or numbers, in place, and with `out`.
void register_kernels(::torch::Library& library);

/// A session is for one thread, and autograd would use one of its own for the device.
void keep_backward_on_this_thread();

}  // namespace tercet::backend
