#pragma once

#include <torch/nn/module.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

namespace tercet::backend {

using State = std::vector<std::pair<std::string, at::Tensor>>;

/// A module's parameters and buffers. One that is tied to an earlier one is left out.
inline State state_of(const ::torch::nn::Module& module) {
  State state;
  std::set<const void*> seen;
  for (const auto& named : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& item : named) {
      if (seen.insert(item.value().unsafeGetTensorImpl()).second)
        state.emplace_back(item.key(), item.value());
    }
  }
  return state;
}

}  // namespace tercet::backend
