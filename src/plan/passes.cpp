#include "plan/passes.h"

namespace tercet::plan {
namespace {

/// The two commute, and pooling first leaves fewer elements to truncate and to compare with zero.
void pool_before_relu(Program& program) {
  const std::vector<int> uses = count_uses(program);
  for (Instruction& pool : program.instructions) {
    if (!pool.is("max_pool")) continue;
    Instruction& relu = program.instructions[pool.operands[0]];
    if (!relu.is("relu") || uses[pool.operands[0]] != 1) continue;
    std::swap(pool.op, relu.op);
    std::swap(pool.attributes, relu.attributes);
    relu.type = pool.type;
  }
}

}  // namespace

Program optimize(Program program) {
  pool_before_relu(program);
  return program;
}

}  // namespace tercet::plan
