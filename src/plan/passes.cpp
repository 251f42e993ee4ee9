#include "plan/passes.h"

#include <algorithm>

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

bool swaps_last_axes(const Instruction& instruction) {
  if (!instruction.is("transpose")) return false;
  Shape axes = instruction.attributes.list("axes");
  if (axes.size() < 2) return false;
  std::swap(axes.end()[-2], axes.back());
  return std::ranges::is_sorted(axes);
}

}  // namespace

Program fuse_transposes(Program program) {
  std::vector<int> uses = count_uses(program);
  for (Instruction& product : program.instructions) {
    for (std::size_t side = 0; product.is("matmul") && side < 2; ++side) {
      int& operand = product.operands[side];
      Instruction& transpose = program.instructions[operand];
      if (!swaps_last_axes(transpose)) continue;
      const int source = transpose.operands[0];
      if (--uses[operand] == 0) {
        transpose.operands.clear();
      } else {
        ++uses[source];
      }
      operand = source;
      product.attributes.lists.try_emplace("transposed", 2, 0).first->second[side] = 1;
    }
  }
  return program;
}

Program optimize(Program program) {
  pool_before_relu(program);
  return program;
}

}  // namespace tercet::plan
