#pragma once

#include <vector>

#include "onnx/file/graph.h"
#include "onnx/import/loading.h"
#include "onnx/import/weights.h"
#include "tercet/model.h"
#include "tercet/plan.h"

namespace tercet::onnx {

/// A node of the file, and what it computes. Its name must stay with the model's owner.
struct Origin {
  /// The node's name, or that of its first output if it has none. Fit for a terminal.
  std::string name;
  /// Its operator. For nodes that were merged it says so: "Conv+BatchNormalization". A formula that
  /// was recognised has the name of its last node, and its own type: "Gelu".
  std::string type;
  /// Its outputs that are computed when the plan runs. At least one. No output need depend on them.
  std::vector<Tensor> results;
};

/// The tensors that a model's plan was built from, which tell where each instruction came from.
///
/// `plan::trace(outputs, inputs)` gives that plan's instructions, with the node of each. An
/// instruction belongs to the first of `origins` that has it among its results or their ancestors.
/// Only inputs, and the constants and conversions that make an output, belong to none.
///
/// A plan that only applies the model, to inputs of its own types, and outputs all its results in
/// order, has the same instructions after its inputs, in the same order.
struct Recording {
  /// The model's inputs, and then the weights.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// In the order of the graph.
  std::vector<Origin> origins;
};

struct Imported {
  /// The model's public structure. Its inputs are the model's, and then the weights. Inputs and
  /// outputs are numbered, so that it holds no name from the file.
  Plan plan;
  std::vector<Model::Port> inputs, outputs;
  std::vector<Weight> weights;
  std::vector<StoredTensor> published;
  Recording recording;
};

/// Carries on past whatever it cannot import, and then refuses with a list of it all.
Imported import_graph(const Graph& graph, const ModelOptions& options,
                      Publicity publicity = Publicity::by_use);

}  // namespace tercet::onnx
