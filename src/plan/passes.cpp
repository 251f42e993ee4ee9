#include "plan/passes.h"

#include <algorithm>
#include <map>

#include "base/shapes.h"

namespace tercet::plan {
namespace {

/// The network that sorts indices also sorts the values, so the later of the two takes its result
/// from the earlier.
Program fuse_sorts(Program program) {
  std::map<std::pair<int, decltype(Attributes::lists)>, int> earlier;
  for (int index = 0; index < std::ssize(program.instructions); ++index) {
    Instruction& second = program.instructions[index];
    if (!second.is("sort") && !second.is("argsort")) continue;
    const int source =
        earlier.try_emplace({second.operands[0], second.attributes.lists}, index).first->second;
    Instruction& first = program.instructions[source];
    if (first.op == second.op || first.is("top_k")) continue;
    first.attributes.lists["indices_first"] = {first.is("argsort")};
    first.op = &operator_named("top_k");
    first.further = {second.type};
    second = {&operator_named("result"), {source}, {{{"index", {1}}}}, second.type};
  }
  return program;
}

bool swaps_last_axes(const Instruction& instruction) {
  if (!instruction.is("transpose")) return false;
  Shape axes = instruction.attributes.list("axes");
  if (axes.size() < 2) return false;
  std::swap(axes.end()[-2], axes.back());
  return std::ranges::is_sorted(axes);
}

}  // namespace

Program pool_before_relu(Program program) {
  const std::vector<int> uses = count_uses(program);
  for (Instruction& pool : program.instructions) {
    if (!pool.is("max_pool")) continue;
    Instruction& relu = program.instructions[pool.operands[0]];
    if (!relu.is("relu") || uses[pool.operands[0]] != 1) continue;
    std::swap(pool.op, relu.op);
    std::swap(pool.attributes, relu.attributes);
    relu.type = pool.type;
  }
  return program;
}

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

Program optimize(Program program) { return fuse_sorts(pool_before_relu(std::move(program))); }

Program fix_all_but_batch(Program program, Sizes sizes) {
  sizes.erase(batch_name);
  return fix_sizes(std::move(program), sizes);
}

Program fix_sizes(Program program, const Sizes& sizes) {
  for (Instruction& instruction : program.instructions) {
    instruction.type.dims = with_sizes(instruction.type.dims, sizes);
    for (Type& type : instruction.further) type.dims = with_sizes(type.dims, sizes);
  }
  return program;
}

}  // namespace tercet::plan
