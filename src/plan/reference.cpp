#include "plan/reference.h"

#include <algorithm>
#include <map>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "plan/contents.h"

namespace tercet::plan {
namespace {

const Array& value_of(const Plan::Input& input, const NamedArrays& inputs) {
  const auto found = inputs.find(input.name);
  require(found != inputs.end(), "input \"{}\" was not given", input.name);
  return found->second;
}

}  // namespace

std::int64_t batch_of(const Plan& plan, const NamedArrays& inputs) {
  for (const Plan::Input& input : plan.inputs()) {
    const Shape& shape = value_of(input, inputs).shape();
    for (std::size_t axis = 0; axis < std::min(shape.size(), input.dims.size()); ++axis) {
      if (input.dims[axis].batched()) return shape[axis] / input.dims[axis].factor();
    }
  }
  return 1;
}

Results<Array> evaluate_in_double(const Program& program, const Instruction& instruction,
                                  const std::vector<Array>& operands, std::int64_t batch,
                                  double tie_margin, std::span<const Array> further) {
  const bool takes_floating = std::ranges::any_of(instruction.operands, [&](int operand) {
    return is_floating(program.instructions[operand].type.dtype);
  });
  Step step{{},
            instruction.attributes,
            instruction.type.dtype,
            at_batch(instruction.type.dims, batch),
            takes_floating ? tie_margin : 0,
            further};
  if (element_count(step.shape) == 0)
    return {step.result({}), std::vector(instruction.further.size(), step.result({}))};
  for (const Array& operand : operands) step.operands.push_back(operand.astype(DType::float64));
  Results<Array> results = instruction.op->reference.compute(step);
  results.first = results.first.reshape(step.shape);
  return results;
}

NamedArrays evaluate_in_double(const Plan& plan, const NamedArrays& inputs, double tie_margin) {
  const Program& program = PlanAccess::program(plan);
  const std::int64_t batch = batch_of(plan, inputs);
  std::vector<Array> values;
  for (const Plan::Input& input : plan.inputs()) {
    const Array& value = value_of(input, inputs);
    require(value.shape() == at_batch(input.dims, batch),
            "input \"{}\" has the shape {}, but it must be {}", input.name,
            to_string(value.shape()), to_string(at_batch(input.dims, batch)));
    values.push_back(value);
  }

  std::map<int, std::vector<Array>> further;
  std::vector<int> uses = count_uses(program);
  while (values.size() < program.instructions.size()) {
    const Instruction& instruction = program.instructions[values.size()];
    std::vector<Array> operands;
    for (const int operand : instruction.operands) {
      operands.push_back(values[operand]);
      if (--uses[operand] == 0) values[operand] = {};
    }
    const int source = operands.empty() ? 0 : instruction.operands[0];
    Results<Array> results =
        evaluate_in_double(program, instruction, operands, batch, tie_margin, further[source]);
    further[static_cast<int>(values.size())] = std::move(results.further);
    values.push_back(std::move(results.first));
  }

  NamedArrays outputs;
  for (std::size_t i = 0; i < program.results.size(); ++i) {
    outputs[plan.outputs()[i].name] = values[program.results[i]].astype(DType::float64);
  }
  return outputs;
}

}  // namespace tercet::plan
