#include "analysis/reference.h"

#include <algorithm>

#include "analysis/reference_step.h"
#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "plan/contents.h"

namespace tercet::measure {
namespace {

const reference::Rules& rules() {
  static const reference::Rules all = [] {
    reference::Rules merged = reference::elementwise_rules();
    merged.merge(reference::axis_rules());
    merged.merge(reference::layer_rules());
    merged.merge(reference::move_rules());
    return merged;
  }();
  return all;
}

const Array& value_of(const Plan::Input& input, const NamedArrays& inputs) {
  const auto found = inputs.find(input.name);
  require(found != inputs.end(), "input \"{}\" was not given", input.name);
  return found->second;
}

}  // namespace

bool has_reference(std::string_view operator_name) { return rules().contains(operator_name); }

std::int64_t batch_of(const Plan& plan, const NamedArrays& inputs) {
  for (const Plan::Input& input : plan.inputs()) {
    const Shape& shape = value_of(input, inputs).shape();
    for (std::size_t axis = 0; axis < std::min(shape.size(), input.dims.size()); ++axis) {
      if (input.dims[axis].batched()) return shape[axis] / input.dims[axis].factor();
    }
  }
  return 1;
}

Array evaluate_in_double(const plan::Program& program, const plan::Instruction& instruction,
                         const std::vector<Array>& operands, std::int64_t batch,
                         double tie_margin) {
  const auto rule = rules().find(instruction.op->name);
  if (rule == rules().end()) {
    fail(Failure::other, "internal error: the operator {} has no reference in floating point",
         instruction.op->name);
  }
  const bool takes_floating = std::ranges::any_of(instruction.operands, [&](int operand) {
    return is_floating(program.instructions[operand].type.dtype);
  });
  reference::Step step{{},
                       instruction.attributes,
                       instruction.type.dtype,
                       at_batch(instruction.type.dims, batch),
                       takes_floating ? tie_margin : 0};
  if (element_count(step.shape) == 0) return step.result({});
  for (const Array& operand : operands) step.operands.push_back(operand.astype(DType::float64));
  return rule->second(step).reshape(step.shape);
}

NamedArrays evaluate_in_double(const Plan& plan, const NamedArrays& inputs, double tie_margin) {
  const plan::Program& program = PlanAccess::program(plan);
  const std::int64_t batch = batch_of(plan, inputs);
  std::vector<Array> values;
  for (const Plan::Input& input : plan.inputs()) {
    const Array& value = value_of(input, inputs);
    require(value.shape() == at_batch(input.dims, batch),
            "input \"{}\" has the shape {}, but it must be {}", input.name,
            to_string(value.shape()), to_string(at_batch(input.dims, batch)));
    values.push_back(value);
  }

  std::vector<int> uses = plan::count_uses(program);
  while (values.size() < program.instructions.size()) {
    const plan::Instruction& instruction = program.instructions[values.size()];
    std::vector<Array> operands;
    for (const int operand : instruction.operands) {
      operands.push_back(values[operand]);
      if (--uses[operand] == 0) values[operand] = {};
    }
    values.push_back(evaluate_in_double(program, instruction, operands, batch, tie_margin));
  }

  NamedArrays outputs;
  for (std::size_t i = 0; i < program.results.size(); ++i) {
    outputs[plan.outputs()[i].name] = values[program.results[i]].astype(DType::float64);
  }
  return outputs;
}

}  // namespace tercet::measure
