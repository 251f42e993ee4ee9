#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "onnx/file/graph.h"
#include "onnx/import/loading.h"
#include "onnx/import/uses.h"
#include "onnx/import/value.h"
#include "tercet/model.h"
#include "tercet/plan.h"

namespace tercet::onnx {

struct Weight {
  Array array;
  /// A stored tensor that it derives from. Only for messages to the owner.
  std::string source;
  /// The input of the model's plan that takes it.
  Tensor input;

  /// What `place` makes of its numbers. A failure names the source.
  Tensor placed(const std::function<Tensor(const Array&)>& place) const;
};

/// What makes a scalar, or a tensor of integers or booleans, public.
enum class Publicity {
  by_use,
  /// They all are. This only serves to find the weights of a plan that Tercet 0.2 made.
  by_type,
};

/// Decides which stored tensors are secret, and collects the weights that are made of those.
class Weights {
 public:
  /// Refuses options that name no stored tensor. Weights become inputs of `builder`.
  Weights(const Graph& graph, const ModelOptions& options, Publicity publicity,
          PlanBuilder& builder);
  Weights(const Weights&) = delete;
  Weights& operator=(const Weights&) = delete;

  Publicity publicity() const { return publicity_; }

  /// The one way in for numbers from the file. Refuses a secret that is NaN or infinite.
  Value admit(const std::string& name, const Array& array);

  /// The two ways for secret numbers to reach the plan. This one makes them an input.
  Tensor make_weight(const Array& array, const std::string& source);
  /// This one is for a use that is public. `value` must be publishable, and stays as it is.
  Value publish(const Value& value);

  /// The `Secret::lineage` of what is folded from two secrets that have one.
  std::size_t join(std::size_t first, std::size_t second);

  /// In the order of their inputs in the plan.
  const std::vector<Weight>& weights() const { return weights_; }
  const std::vector<StoredTensor>& published() const { return published_; }

 private:
  /// A stored tensor, or else two earlier lineages. It is emptied when it is published.
  struct Lineage {
    std::optional<StoredTensor> tensor;
    std::vector<std::size_t> parents = {};
  };

  bool is_plain_constant(const std::string& name, const Array& array) const;

  const ModelOptions& options_;
  Publicity publicity_;
  PlanBuilder& builder_;
  std::set<std::string> scales_;
  /// Calibration chose these, even where they are 0 or 1.
  std::set<std::string> quantized_;
  std::set<std::string> formula_numbers_;
  MaskPaths masks_;
  std::vector<Weight> weights_;
  std::vector<Lineage> lineages_;
  std::vector<StoredTensor> published_;
};

}  // namespace tercet::onnx
