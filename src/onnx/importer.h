#pragma once

#include <vector>

#include "onnx/graph.h"
#include "onnx/loading.h"
#include "onnx/store.h"
#include "tercet/model.h"
#include "tercet/plan.h"

namespace tercet::onnx {

struct Imported {
  /// The model's public structure. Its inputs are the model's, and then the weights. Inputs and
  /// outputs are numbered, so that it holds no name from the file.
  Plan plan;
  std::vector<Model::Port> inputs, outputs;
  std::vector<Weight> weights;
  std::vector<StoredTensor> published;
};

/// Carries on past whatever it cannot import, and then refuses with a list of it all.
Imported import_graph(const Graph& graph, const ModelOptions& options);

}  // namespace tercet::onnx
