#pragma once

#include <map>
#include <string>
#include <vector>

#include "onnx/import/loading.h"
#include "tercet/model.h"
#include "tercet/plan.h"

namespace tercet::command {

/// Who brings and who receives what, when a model is run.
struct Cast {
  std::string model_owner;
  /// For each input of the model.
  std::map<std::string, std::string> input_owners;
  /// By output. One that is not named here is not computed.
  std::map<std::string, std::vector<std::string>> recipients;
};

/// Refuses a training step, which only `tercet party` and `tercet inspect` take.
Plan load_ordinary_plan(const std::string& path);

Plan plan_of(const Model& model, const Cast& cast);
/// `data_owner` brings every input and receives every output.
Plan plan_of(const Model& model, const std::string& model_owner, const std::string& data_owner);

/// The names of a model's inputs or outputs.
template <class Port>
std::vector<std::string> names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port& port : ports) names.push_back(port.name);
  return names;
}

bool brings_weights(const Plan& plan, const std::string& owner);
/// The inputs of `plan` that `owner` brings as files, which are all but its model's weights.
std::vector<Plan::Input> data_inputs(const Plan& plan, const std::string& owner);
std::vector<Plan::Output> outputs_for(const Plan& plan, const std::string& recipient);

/// A plan may come from another organisation, and its names go to a terminal.
std::string shown(const std::string& name);

/// "image: float32 [batch, 1, 28, 28]".
std::string describe_tensor(const std::string& name, DType dtype, const Dims& dims);

/// Lines that say who brings what and who receives what, each indented and ended.
std::string describe_flow(const Plan& plan);

/// `dimensions` are the values of --dim.
ModelOptions with_dimensions(ModelOptions options, const std::vector<std::string>& dimensions);

/// Lines, each ended.
std::string describe_public_tensors(const std::vector<onnx::StoredTensor>& tensors);

}  // namespace tercet::command
