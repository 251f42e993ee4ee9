#include "analysis/check/sample.h"

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "onnx/import/model_access.h"
#include "plan/encodings.h"
#include "plan/graph.h"
#include "plan/passes.h"
#include "plan/reference.h"
#include "runtime/inputs.h"
#include "tercet/operations.h"

namespace tercet::check {
namespace {

constexpr std::size_t longest_name = 200;
constexpr int nobody = -1;

template <class Port>
Array as_declared(const Port& port, const Array& values) try {
  return is_floating(port.dtype) ? values : values.astype(port.dtype);
} catch (const Error& error) {
  refuse("input \"{}\" must have the type {}, but {}", port.name, name_of(port.dtype),
         error.what());
}

/// Gives each instruction to the first layer that needs it.
class Attribution {
 public:
  explicit Attribution(const plan::Trace& trace)
      : program_(trace.program), owners_(trace.nodes.size(), nobody) {
    for (int index = 0; const auto& node : trace.nodes) indices_[node.get()] = index++;
  }

  void add(const std::string& name, const std::string& type, Layer::Kind kind,
           const std::vector<Tensor>& results) {
    std::vector<int> waiting;
    for (const Tensor& result : results) {
      const auto found = indices_.find(TensorAccess::node(result).get());
      if (found != indices_.end()) waiting.push_back(found->second);
    }
    for (const int index : waiting) {
      if (owners_[index] == nobody) results_.insert(index);
    }
    while (!waiting.empty()) {
      const int index = waiting.back();
      waiting.pop_back();
      if (owners_[index] != nobody) continue;
      owners_[index] = static_cast<int>(layers_.size());
      const std::vector<int>& operands = program_.instructions[index].operands;
      waiting.insert(waiting.end(), operands.begin(), operands.end());
    }
    layers_.push_back({printable(name, longest_name), type, kind});
  }

  /// A pass may exchange the operators of an instruction and its operand. The names go with them.
  void follow(const plan::Program& optimized) {
    ensure(optimized.instructions.size() == owners_.size(), "a pass renumbered the instructions");
    for (std::size_t index = 0; index < owners_.size(); ++index) {
      const plan::Instruction& before = program_.instructions[index];
      if (before.op == optimized.instructions[index].op || before.operands.empty()) continue;
      const int operand = before.operands[0];
      if (before.op == optimized.instructions[operand].op) {
        std::swap(owners_[index], owners_[operand]);
      }
    }
  }

  /// Those that have instructions, in the order of their last ones.
  std::vector<Layer> layers() const {
    std::vector<Layer> layers = layers_;
    for (int index = 0; const int owner : owners_) layers.at(owner).instructions.push_back(index++);
    for (const int index : results_) layers[owners_[index]].results.push_back(index);
    std::erase_if(layers, [](const Layer& layer) { return layer.instructions.empty(); });
    std::ranges::sort(layers, {}, [](const Layer& layer) { return layer.instructions.back(); });
    return layers;
  }

 private:
  const plan::Program& program_;
  std::unordered_map<const plan::Node*, int> indices_;
  std::vector<Layer> layers_;
  std::vector<int> owners_;
  std::set<int> results_;
};

std::vector<Layer> layers_of(const onnx::Imported& model, const plan::Trace& trace,
                             const plan::Program& optimized) {
  Attribution attribution(trace);
  auto input = model.recording.inputs.begin();
  for (const Model::Port& port : model.inputs) {
    attribution.add(port.name, "input", Layer::Kind::input, {*input++});
  }
  for (const onnx::Weight& weight : model.weights) {
    attribution.add(weight.source, "weight", Layer::Kind::weight, {*input++});
  }
  for (const onnx::Origin& origin : model.recording.origins) {
    attribution.add(origin.name, origin.type, Layer::Kind::move, origin.results);
  }
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    attribution.add(model.outputs[i].name, "output", Layer::Kind::move,
                    {model.recording.outputs[i]});
  }
  attribution.follow(optimized);
  return attribution.layers();
}

/// A step has the name of the output that it is, or else a number.
void add_steps(Attribution& attribution, const plan::Trace& trace, const Plan& plan) {
  const std::vector<int>& results = trace.program.results;
  int count = 0;
  for (int index = trace.program.input_count; index < std::ssize(trace.nodes); ++index) {
    const plan::Instruction& instruction = trace.program.instructions[index];
    const auto result = std::ranges::find(results, index);
    if (is_move(instruction) && result == results.end()) continue;
    const std::string name = result == results.end()
                                 ? fmt::format("step {}", ++count)
                                 : plan.outputs()[result - results.begin()].name;
    attribution.add(name, std::string(instruction.op->name), Layer::Kind::move,
                    {TensorAccess::wrap(trace.nodes[index])});
  }
}

}  // namespace

std::string Layer::title() const {
  if (kind == Kind::input || kind == Kind::weight) return fmt::format("{} \"{}\"", type, name);
  return fmt::format("layer \"{}\" ({})", name, type);
}

Sample::Sample(const Model& model, const NamedArrays& data) {
  const onnx::Imported& imported = ModelAccess::imported(model);
  const plan::Trace trace = plan::trace(imported.recording.outputs, imported.recording.inputs);
  program = plan::pool_before_relu(trace.program);
  layers = layers_of(imported, trace, program);

  for (const Model::Port& port : model.inputs()) {
    inputs.push_back(as_declared(port, encode_input(data.at(port.name), port.encoding)));
  }
  for (const onnx::Weight& weight : imported.weights) inputs.push_back(weight.array);
  NamedArrays numbered;
  for (const Plan::Input& input : imported.plan.inputs()) {
    numbered.emplace(input.name, inputs.at(numbered.size()));
  }
  batch = plan::batch_of(imported.plan, numbered);
  for (const Model::Port& port : model.outputs()) {
    output_names.push_back(printable(port.name, longest_name));
  }
  describe_layers();
}

Sample::Sample(const Plan& plan, const NamedArrays& given) {
  const NamedArrays data = plan::encoded_inputs(plan.notes(), given);
  const auto is_public = [](const Plan::Input& input) {
    return input.kind == Plan::Input::Kind::public_value;
  };
  Sizes sizes;
  for (const Plan::Input& input : plan.inputs()) {
    runtime::match_shape(input, data.at(input.name).shape(), sizes);
  }
  // The batch stays open for chunks, unless a constant has to have its size.
  if (std::ranges::none_of(plan.inputs(), [&](const Plan::Input& input) {
        return is_public(input) && is_batched(input.dims);
      })) {
    batch = plan::batch_of(plan, data);
    sizes.erase(std::string(Dim::batch().name()));
  }

  const auto home = std::make_shared<const plan::TensorOwner>();
  std::vector<Tensor> arguments, secrets;
  std::vector<std::string> names;
  for (const Plan::Input& input : plan.inputs()) {
    const Array& values = data.at(input.name);
    if (is_public(input)) {
      arguments.push_back(astype(constant(runtime::public_value(input, values)), input.dtype));
      continue;
    }
    secrets.push_back(plan::make_input(home, {input.dtype, with_sizes(input.dims, sizes)}));
    arguments.push_back(secrets.back());
    names.push_back(input.name);
    inputs.push_back(as_declared(input, values));
  }
  const plan::Trace trace = plan::trace(plan.apply(arguments), secrets);
  program = plan::pool_before_relu(trace.program);

  Attribution attribution(trace);
  for (std::size_t i = 0; i < secrets.size(); ++i) {
    attribution.add(names[i], "input", Layer::Kind::input, {secrets[i]});
  }
  add_steps(attribution, trace, plan);
  attribution.follow(program);
  layers = attribution.layers();
  for (const Plan::Output& output : plan.outputs()) {
    output_names.push_back(printable(output.name, longest_name));
  }
  describe_layers();
}

void Sample::describe_layers() {
  owners.resize(size());
  for (int owner = 0; owner < std::ssize(layers); ++owner) {
    for (const int index : layers[owner].instructions) owners[index] = owner;
  }
  for (Layer& layer : layers) {
    if (layer.results.empty()) layer.results = {layer.instructions.back()};
    for (const int index : layer.instructions) {
      if (!is_move(program.instructions[index])) layer.kind = Layer::Kind::computation;
    }
  }
}

bool is_move(const plan::Instruction& instruction) {
  return instruction.op->range.result == plan::Range::Result::moved;
}

bool decides(const plan::Program& program, const plan::Instruction& instruction) {
  const bool jumps = !is_floating(instruction.type.dtype) ||
                     instruction.op->range.result == plan::Range::Result::whole;
  return jumps && std::ranges::any_of(instruction.operands, [&](int operand) {
           return is_floating(program.instructions[operand].type.dtype);
         });
}

}  // namespace tercet::check
