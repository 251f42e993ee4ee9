#include "plan/program.h"

#include <algorithm>

#include "base/dtype.h"
#include "base/shapes.h"

namespace tercet::plan {

bool is_modular(const Program& program) {
  return std::ranges::all_of(program.instructions, [](const Instruction& instruction) {
    const Range::Result result = instruction.op->range.result;
    return (result == Range::Result::moved || result == Range::Result::polynomial) &&
           !is_floating(instruction.type.dtype);
  });
}

std::vector<int> count_uses(const Program& program) {
  std::vector<int> uses(program.instructions.size());
  for (const Instruction& instruction : program.instructions) {
    for (const int operand : instruction.operands) ++uses[operand];
  }
  for (const int result : program.results) ++uses[result];
  return uses;
}

Cost cost_of(const Program& program, const Instruction& instruction, std::int64_t batch) {
  Shapes shapes{{}, at_batch(instruction.type.dims, batch), instruction.attributes};
  for (const int operand : instruction.operands)
    shapes.operands.push_back(at_batch(program.instructions[operand].type.dims, batch));
  return instruction.op->cost(shapes);
}

}  // namespace tercet::plan
