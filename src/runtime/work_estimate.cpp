#include "runtime/work_estimate.h"

#include <algorithm>
#include <cmath>

#include "base/shapes.h"
#include "plan/chunks.h"

namespace tercet::runtime {
namespace {

/// A comparison takes about as long as this many multiply-adds.
constexpr double operations_of_a_comparison = 1000;
constexpr double words_of_a_pair = 4;

struct Work {
  /// Of the largest tensor that it makes on the way.
  double elements;
  double operations;
};

Work work_of(const plan::Program& program, const plan::Instruction& instruction,
             std::int64_t batch) {
  const auto operand = [&](int i) {
    return at_batch(program.instructions[instruction.operands[i]].type.dims, batch);
  };
  const double result = extent(at_batch(instruction.type.dims, batch));
  double largest = result;
  for (int i = 0; i < std::ssize(instruction.operands); ++i)
    largest = std::max(largest, extent(operand(i)));

  const plan::Attributes& attributes = instruction.attributes;
  if (attributes.lists.contains("pads_before")) {
    Shape padded = operand(0);
    for (std::size_t axis = 2; axis < padded.size(); ++axis) {
      padded[axis] = std::max(padded[axis], std::int64_t{1}) +
                     attributes.list("pads_before")[axis - 2] +
                     attributes.list("pads_after")[axis - 2];
    }
    largest = std::max(largest, extent(padded));
  }
  if (attributes.lists.contains("kernel")) {  // the windows of one axis at a time are stacked
    double overlap = 1;
    for (std::size_t axis = 0; const std::int64_t size : attributes.list("kernel"))
      overlap = std::max(overlap, extent({size}) / extent({attributes.list("strides")[axis++]}));
    largest *= overlap;
  }
  if (instruction.is("look_up")) {
    const auto rows = static_cast<double>(operand(0).end()[-2]);
    largest = std::max(largest, extent(operand(1)) * rows);
    return {largest, result * rows + operations_of_a_comparison * largest};
  }
  if (instruction.is("matmul")) return {largest, result * extent({operand(0).back()}) + largest};
  if (instruction.is("conv"))
    return {largest, result * extent(operand(1)) / extent({operand(1)[0]}) + largest};
  if (instruction.op->traits.is_polynomial) return {largest, largest};
  if (instruction.is("sort") || instruction.is("argsort")) {
    // The network lists each pair that it compares along the axis.
    const double size = extent({operand(0)[attributes.number("axis")]});
    const double pairs =
        size * std::pow(std::log2(extent({attributes.number("count")})) + 2, 2) / 4;
    const double passes = std::pow(std::log2(largest + 1), 2) / 4;
    return {std::max(largest, words_of_a_pair * pairs),
            operations_of_a_comparison * (passes + 1) * largest};
  }
  return {largest,
          operations_of_a_comparison * (2.0 * instruction.op->traits.scratch + 1) * largest};
}

}  // namespace

double extent(const Shape& shape) {
  double count = 1;
  for (const std::int64_t size : shape) count *= std::max(static_cast<double>(size), 1.0);
  return count;
}

double count_operations(const plan::Program& program, std::int64_t batch) {
  double total = 0;
  for (const plan::Instruction& instruction : program.instructions)
    total += work_of(program, instruction, batch).operations;
  return total;
}

double largest_bytes(const Roster& roster, const plan::Program& program, std::int64_t batch) {
  const std::size_t word_size = roster.ring().word_size();
  const std::int64_t rows = plan::chunk_rows(program, batch, word_size, plan::default_chunk_bytes);
  double elements = 0;
  for (const plan::Instruction& instruction : program.instructions) {
    elements = std::max(
        elements, work_of(program, instruction, instruction.is("input") ? batch : rows).elements);
  }
  return elements * static_cast<double>(word_size);
}

}  // namespace tercet::runtime
