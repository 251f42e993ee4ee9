#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tercet/array.h"
#include "tercet/model.h"
#include "tercet/plan.h"
#include "tercet/shape.h"

// What the `tercet` command needs of a model, beyond the public API.

namespace tercet::onnx {

/// An input as the model's file declares it.
struct DeclaredInput {
  std::string name;
  DType dtype;
  /// -1 for a symbolic dimension.
  Shape shape;
  /// For each axis, its key in `ModelOptions::dimensions`, or nothing if its size is fixed. A
  /// dimension that the file leaves unnamed is called INPUT.AXIS, as in "image.0".
  std::vector<std::string> dimension_names;
  Encoding encoding = Encoding::none;
};

/// In the model's order. Initializers that the file also lists as inputs are left out.
std::vector<DeclaredInput> declared_inputs(const std::filesystem::path& path);

/// Loads a model for inputs of the given shapes, by input name, which settle its symbolic
/// dimensions. The batch size stays open if the model can be imported that way, so that the plan
/// can run in chunks. Refuses a missing input and a shape that does not fit.
Model load_for_shapes(const std::filesystem::path& path, ModelOptions options,
                      const std::map<std::string, Shape>& shapes);

/// Loads a model with the options that `Model::declare` noted in `plan` for `owner`, so that
/// `weights(owner)` fits the plan. Refuses a model whose public structure is not the plan's.
///
/// Anyone can copy that note into a plan that outputs the weights. So it also refuses a plan that
/// does anything but apply the model to its inputs and output its results, unless the owner has
/// approved that plan by its SHA-256.
Model load_for_plan(const std::filesystem::path& path, const Plan& plan, const std::string& owner,
                    const std::string& approved_sha256 = "");

/// A model's input or output in a plan, with a note of its encoding. They go with `apply_encoded`.
Tensor declare_input(PlanBuilder& builder, const Model::Port& port, const std::string& owner);
void declare_output(PlanBuilder& builder, const Model::Port& port, const Tensor& value,
                    const std::vector<std::string>& recipients);

/// True if `Model::declare` gave `owner` a model in this plan.
bool has_model(const Plan& plan, const std::string& owner);

/// For each name in `model.weights(owner)`, a tensor of the file that the weight is made from, in
/// quotes. Only for messages to the owner.
std::map<std::string, std::string> weight_sources(const Model& model, const std::string& owner);

struct StoredTensor {
  std::string name;
  DType dtype;
  Shape shape;
};

/// The initializers and constants that the model uses and that every role may learn from the plan.
const std::vector<StoredTensor>& public_tensors(const Model& model);

}  // namespace tercet::onnx
