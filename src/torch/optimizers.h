#pragma once

#include <torch/optim/optimizer.h>

#include <memory>
#include <string>

#include "modules.h"
#include "tercet/training.h"

namespace tercet::backend {

/// What the optimiser remembers of one parameter, as states that start at zero and that nobody
/// learns. They are added to `moments`.
std::unique_ptr<::torch::optim::OptimizerParamState> declare_moments(
    TrainingBuilder& builder, const std::string& name, const Tensor& parameter,
    const ::torch::optim::OptimizerOptions& options, State& moments);

}  // namespace tercet::backend
