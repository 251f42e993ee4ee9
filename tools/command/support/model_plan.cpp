#include "support/model_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <iterator>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "onnx/import/column_names.h"
#include "onnx/import/loading.h"
#include "party/training/step.h"

namespace tercet::command {
namespace {

/// `Model::declare` names an owner's weights OWNER.weight0, OWNER.weight1 and so on.
bool is_weight(const Plan& plan, const Plan::Input& input) {
  return onnx::has_model(plan, input.owner) && input.name.starts_with(input.owner + ".weight");
}

std::string describe_training(const training::Step& step) {
  std::string text;
  std::map<std::string, std::int64_t> numbers;  // by who does what with them
  for (const training::Step::Input& input : step.inputs) {
    if (input.owners.empty()) continue;
    const std::string owners = shown(in_words(input.owners));
    if (input.use == training::Step::Use::state) {
      numbers[owners + " brings the first"] += element_count(input.shape);
      continue;
    }
    text += fmt::format("  each step takes rows of {} as {}\n", owners,
                        describe_tensor(input.name, input.dtype, input.dims));
  }
  for (const training::Step::Output& output : step.outputs) {
    if (output.recipients.empty()) continue;
    const std::string who = fmt::format("only {} receive{}", shown(in_words(output.recipients)),
                                        output.recipients.size() == 1 ? "s" : "");
    if (output.state) {
      numbers[who + " the last"] += element_count(at_batch(output.dims, 1));
    } else {
      text += fmt::format("  {} each step's {}\n", who,
                          describe_tensor(output.name, output.dtype, output.dims));
    }
  }
  for (const auto& [deed, count] : numbers)
    text += fmt::format("  {} values of {} number(s) of the model\n", deed, count);
  return text;
}

}  // namespace

std::string shown(const std::string& name) { return printable(name, 200); }

Plan load_ordinary_plan(const std::string& path) {
  Plan plan = Plan::load(path);
  require(!training::is_step(plan),
          "{} is a training step, which this subcommand does not take; run it with `tercet party`",
          path);
  return plan;
}

Plan plan_of(const Model& model, const Cast& cast) {
  PlanBuilder builder;
  std::vector<Tensor> inputs;
  for (const Model::Port& input : model.inputs()) {
    inputs.push_back(onnx::declare_input(builder, input, cast.input_owners.at(input.name)));
  }
  const std::vector<Tensor> outputs =
      model.declare(builder, cast.model_owner).apply_encoded(inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto recipients = cast.recipients.find(model.outputs()[i].name);
    if (recipients != cast.recipients.end()) {
      onnx::declare_output(builder, model.outputs()[i], outputs[i], recipients->second);
    }
  }
  onnx::note_column_names(builder, model);
  return builder.build();
}

Plan plan_of(const Model& model, const std::string& model_owner, const std::string& data_owner) {
  Cast cast = {.model_owner = model_owner};
  for (const Model::Port& input : model.inputs()) cast.input_owners[input.name] = data_owner;
  for (const Model::Port& output : model.outputs()) cast.recipients[output.name] = {data_owner};
  return plan_of(model, cast);
}

bool brings_weights(const Plan& plan, const std::string& owner) {
  return std::ranges::any_of(plan.inputs(), [&](const Plan::Input& input) {
    return input.owner == owner && is_weight(plan, input);
  });
}

std::vector<Plan::Input> data_inputs(const Plan& plan, const std::string& owner) {
  std::vector<Plan::Input> inputs;
  std::ranges::copy_if(plan.inputs(), std::back_inserter(inputs), [&](const Plan::Input& input) {
    return input.kind == Plan::Input::Kind::public_value ||
           (input.owner == owner && !is_weight(plan, input));
  });
  return inputs;
}

std::vector<Plan::Output> outputs_for(const Plan& plan, const std::string& recipient) {
  std::vector<Plan::Output> outputs;
  std::ranges::copy_if(plan.outputs(), std::back_inserter(outputs),
                       [&](const Plan::Output& output) {
                         return std::ranges::count(output.recipients, recipient) > 0;
                       });
  return outputs;
}

std::string describe_tensor(const std::string& name, DType dtype, const Dims& dims) {
  return fmt::format("{}: {} {}", shown(name), name_of(dtype), to_string(dims));
}

std::string describe_flow(const Plan& plan) {
  if (training::is_step(plan)) return describe_training(training::Step(plan));
  struct Weights {
    std::int64_t tensors = 0;
    std::int64_t numbers = 0;
  };
  std::map<std::string, Weights> models;
  std::string data;
  for (const Plan::Input& input : plan.inputs()) {
    if (is_weight(plan, input)) {
      models[input.owner].tensors += 1;
      models[input.owner].numbers += element_count(at_batch(input.dims, 1));
    } else {
      const bool is_public = input.kind == Plan::Input::Kind::public_value;
      data += fmt::format("  {} brings {}\n",
                          is_public             ? "every role"
                          : input.owner.empty() ? "nobody"
                                                : shown(input.owner),
                          describe_tensor(input.name, input.dtype, input.dims));
    }
  }
  std::string text;
  for (const auto& [owner, weights] : models) {
    text += fmt::format("  {} brings the model's weights: {} number{} in {} tensor{}\n",
                        shown(owner), weights.numbers, weights.numbers == 1 ? "" : "s",
                        weights.tensors, weights.tensors == 1 ? "" : "s");
  }
  text += data;
  for (const Plan::Output& output : plan.outputs()) {
    text += fmt::format("  only {} receive{} {}\n", shown(in_words(output.recipients)),
                        output.recipients.size() == 1 ? "s" : "",
                        describe_tensor(output.name, output.dtype, output.dims));
  }
  return text;
}

ModelOptions with_dimensions(ModelOptions options, const std::vector<std::string>& dimensions) {
  for (const std::string& argument : dimensions) {
    const std::size_t equals = argument.rfind('=');
    const char* end = argument.data() + argument.size();
    std::int64_t size = 0;
    require(equals != std::string::npos &&
                std::from_chars(argument.data() + equals + 1, end, size).ptr == end && size > 0,
            "--dim {}: write NAME=SIZE, with a size of 1 or more", argument);
    const std::string name = argument.substr(0, equals);
    require(options.dimensions.emplace(name, size).second, "--dim names {} twice", name);
  }
  return options;
}

std::string describe_public_tensors(const std::vector<onnx::StoredTensor>& tensors) {
  std::string text;
  for (const onnx::StoredTensor& tensor : tensors) {
    text +=
        fmt::format("  {}\n", describe_tensor(tensor.name, tensor.dtype, to_dims(tensor.shape)));
  }
  if (text.empty()) return "No tensor of the model is public.\n";
  return "Public tensors, as structure or constants of formulas (--secret NAME hides one):\n" +
         text;
}

}  // namespace tercet::command
