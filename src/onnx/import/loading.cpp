#include "onnx/import/loading.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/require.h"
#include "onnx/file/import_limits.h"
#include "onnx/import/forms.h"
#include "onnx/import/inputs.h"
#include "onnx/import/model_access.h"
#include "onnx/import/notes.h"

namespace tercet::onnx {
namespace {

std::vector<DeclaredInput> inputs_of(const Graph& graph) {
  std::vector<DeclaredInput> inputs;
  try {
    const Forms forms(graph);
    for (const Declaration& input : graph.inputs)
      inputs.push_back(describe(input, forms.encoding_of(input.name)));
  } catch (const Error&) {
    import_graph(graph, {});  // refuses it too, along with all else that is not supported
    throw;
  }
  return inputs;
}

/// The result of `step`, unless that is refused.
template <class Step>
auto unless_refused(const Step& step) -> std::optional<decltype(step())> {
  try {
    return step();
  } catch (const Error& error) {
    if (error.failure() != Failure::refused) throw;
    return std::nullopt;
  }
}

/// The position of the port called `name`, or else `fallback`: a library's plan may rename them.
std::size_t position_of(const std::vector<Model::Port>& ports, const std::string& name,
                        std::size_t fallback) {
  const auto found = std::ranges::find(ports, name, &Model::Port::name);
  return found == ports.end() ? fallback : found - ports.begin();
}

/// What the model compiles to with the names, owners, recipients and notes of `plan`.
Plan compiled_like(const Plan& plan, const Model& model, const std::string& owner) {
  const NamedArrays weights = model.weights(owner);
  PlanBuilder builder;
  std::optional<Model> declared;
  std::map<std::size_t, Tensor> inputs;
  for (const Plan::Input& input : plan.inputs()) {
    if (!weights.contains(input.name)) {
      const std::size_t position = position_of(model.inputs(), input.name, inputs.size());
      inputs.emplace(position, builder.input(input.name, input.dtype, input.dims, input.owner));
    } else if (!declared) {
      declared = model.declare(builder, owner);
    }
  }
  if (!declared) declared = model.declare(builder, owner);
  std::vector<Tensor> arguments;
  arguments.reserve(inputs.size());
  for (const auto& [position, input] : inputs) arguments.push_back(input);
  const std::vector<Tensor> results = encoding_notes(plan.notes()).empty()
                                          ? (*declared)(arguments)
                                          : declared->apply_encoded(arguments);
  for (std::size_t index = 0; const Plan::Output& output : plan.outputs()) {
    const std::size_t position = position_of(model.outputs(), output.name, index++);
    require(position < results.size(), "the model has no such output");
    builder.output(output.name, results[position], output.recipients);
  }
  for (const auto& [key, text] : plan.notes()) builder.note(key, text);
  return builder.build();
}

Model load_noted(const std::filesystem::path& path, const ModelNote& note) {
  for (const auto& [publicity, unneeded] : {std::pair{Publicity::by_use, UnneededNodes::dropped},
                                            {Publicity::by_type, UnneededNodes::kept}}) {
    const Graph graph = read_graph(path, unneeded);
    const std::optional<Model> model = unless_refused(
        [&, chosen = publicity] { return ModelAccess::make(graph, note.options, chosen); });
    if (model && ModelAccess::imported(*model).plan.sha256() == note.structure_sha256)
      return *model;
  }
  ModelAccess::make(read_graph(path), note.options);  // a model that cannot run at all says why
  refuse(
      "the model {} is not the one that the plan was compiled from: its operators, shapes or "
      "public tensors differ; use that model, or compile and agree on a new plan",
      path.string());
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

Model load_for_plan(const std::filesystem::path& path, const Plan& plan, const std::string& owner,
                    const std::string& approved_sha256) {
  const std::optional<ModelNote> note = read_note(plan, owner);
  if (!note) refuse("the plan gives {} no model; only the model's owner loads it", owner);
  Model model = load_noted(path, *note);
  const std::string sha256 = plan.sha256();
  if (sha256 == approved_sha256) return model;
  require(unless_refused([&] { return compiled_like(plan, model, owner).sha256(); }) == sha256,
          "the plan is not what the model {} compiles to, and could give away its weights; compile "
          "it again, or if you made this plan yourself, give its SHA-256 with --plan-sha256",
          path.string());
  return model;
}

Tensor declare_input(PlanBuilder& builder, const Model::Port& port, const std::string& owner) {
  if (port.encoding != Encoding::none)
    builder.note(input_encoding_note + port.name, std::string(name_of(port.encoding)));
  return builder.input(port.name, encoded_type(port.dtype, port.encoding), port.dims, owner);
}

void declare_output(PlanBuilder& builder, const Model::Port& port, const Tensor& value,
                    const std::vector<std::string>& recipients) {
  if (port.encoding != Encoding::none)
    builder.note(output_encoding_note + port.name, std::string(name_of(port.encoding)));
  builder.output(port.name, value, recipients);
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
