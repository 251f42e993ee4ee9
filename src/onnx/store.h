#pragma once

#include <set>
#include <string>
#include <vector>

#include "onnx/graph.h"
#include "onnx/loading.h"
#include "onnx/value.h"
#include "tercet/model.h"
#include "tercet/plan.h"

namespace tercet::onnx {

struct Weight {
  Array array;
  /// A stored tensor that it derives from. Only for messages to the owner.
  std::string source;
  /// The input of the model's plan that takes it.
  Tensor input;
};

/// Decides which stored tensors are secret, and collects the weights that are made of those.
class Store {
 public:
  /// Refuses options that name no stored tensor. Weights become inputs of `builder`.
  Store(const Graph& graph, const ModelOptions& options, PlanBuilder& builder);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  /// The one way in for numbers from the file. Refuses a secret that is NaN or infinite.
  Value admit(const std::string& name, const Array& array);

  /// In the order of their inputs in the plan.
  const std::vector<Weight>& weights() const { return weights_; }
  const std::vector<StoredTensor>& published() const { return published_; }

 private:
  Tensor make_weight(const Array& array, const std::string& source);

  const ModelOptions& options_;
  PlanBuilder& builder_;
  std::set<std::string> scales_, masks_;
  std::vector<Weight> weights_;
  std::vector<StoredTensor> published_;
};

}  // namespace tercet::onnx
