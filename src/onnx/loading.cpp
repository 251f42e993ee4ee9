#include "onnx/loading.h"

#include "base/require.h"
#include "onnx/allowance.h"
#include "onnx/inputs.h"
#include "onnx/model_access.h"
#include "onnx/notes.h"

namespace tercet::onnx {
namespace {

std::vector<DeclaredInput> inputs_of(const Graph& graph) {
  std::vector<DeclaredInput> inputs;
  try {
    for (const Declaration& input : graph.inputs) inputs.push_back(describe(input));
  } catch (const Error&) {
    import_graph(graph, {});  // refuses it too, along with all else that is not supported
    throw;
  }
  return inputs;
}

}  // namespace

std::vector<DeclaredInput> declared_inputs(const std::filesystem::path& path) {
  return inputs_of(read_graph(path));
}

Model load_for_shapes(const std::filesystem::path& path, ModelOptions options,
                      const std::map<std::string, Shape>& shapes) {
  const Graph graph = read_graph(path);
  const std::vector<DeclaredInput> inputs = inputs_of(graph);
  const Sizes chosen = options.dimensions;
  options.dimensions = measure(inputs, shapes, chosen);

  ModelOptions open = options;
  for (const std::string& name : batch_names(inputs, options.dimensions)) {
    if (!chosen.contains(name)) open.dimensions.erase(name);
  }
  try {
    return ModelAccess::make(graph, open);
  } catch (const Excess&) {
    throw;
  } catch (const Error& error) {
    if (error.failure() != Failure::refused || open.dimensions == options.dimensions) throw;
  }
  return ModelAccess::make(graph, options);
}

Model load_for_plan(const std::filesystem::path& path, const Plan& plan, const std::string& owner) {
  const std::optional<ModelNote> note = read_note(plan, owner);
  if (!note) refuse("the plan gives {} no model; only the model's owner loads it", owner);
  Model model = Model::load(path, note->options);
  require(ModelAccess::imported(model).plan.sha256() == note->structure_sha256,
          "the model {} is not the one that the plan was compiled from: its operators, shapes or "
          "public tensors differ; use that model, or compile and agree on a new plan",
          path.string());
  return model;
}

bool has_model(const Plan& plan, const std::string& owner) {
  return read_note(plan, owner).has_value();
}

std::map<std::string, std::string> weight_sources(const Model& model, const std::string& owner) {
  std::map<std::string, std::string> sources;
  for (const Weight& weight : ModelAccess::imported(model).weights) {
    sources.emplace(weight_name(owner, sources.size()), in_quotes(weight.source));
  }
  return sources;
}

const std::vector<StoredTensor>& public_tensors(const Model& model) {
  return ModelAccess::imported(model).published;
}

}  // namespace tercet::onnx
