#include "plan/chunks.h"

#include <algorithm>

#include "base/shapes.h"

namespace tercet::plan {
namespace {

Dims::const_iterator batch_axis(const Dims& dims) {
  return std::ranges::find_if(dims, &Dim::batched);
}

/// How many separate runs of elements one row of the batch has.
std::int64_t runs_of_a_row(const Dims& dims) {
  return element_count(at_batch({dims.begin(), batch_axis(dims)}, 1));
}

bool keeps_rows_apart(const Program& program, const Instruction& instruction) {
  const Dims& dims = instruction.type.dims;
  if (std::ranges::count_if(dims, &Dim::batched) > 1) return false;
  for (const int operand : instruction.operands) {
    const Dims& source = program.instructions[operand].type.dims;
    if (!is_batched(source)) continue;
    if (!is_batched(dims)) return false;  // it sums or chooses over the rows
    if (instruction.is("reshape") && runs_of_a_row(source) != runs_of_a_row(dims)) return false;
  }
  return !instruction.is("concatenate") || !dims[instruction.attributes.number("axis")].batched();
}

/// The most elements of one row that are live at once.
std::int64_t peak_row_elements(const Program& program) {
  const auto row_elements = [&](int index) {
    const Dims& dims = program.instructions[index].type.dims;
    return is_batched(dims) ? element_count(at_batch(dims, 1)) : 0;
  };
  const auto scratch_elements = [&](int index) {
    const Instruction& instruction = program.instructions[index];
    const double of_a_row =
        cost_of(program, instruction, 2).scratch - cost_of(program, instruction, 1).scratch;
    return static_cast<std::int64_t>(of_a_row);
  };
  std::vector<int> uses = count_uses(program);
  std::int64_t live = 0;
  std::int64_t peak = 1;
  for (int index = 0; index < std::ssize(program.instructions); ++index) {
    live += row_elements(index);
    peak = std::max(peak, live + scratch_elements(index));
    for (const int operand : program.instructions[index].operands) {
      if (--uses[operand] == 0) live -= row_elements(operand);
    }
  }
  return peak;
}

}  // namespace

bool has_independent_rows(const Program& program) {
  const auto rows_first = [&](int index) {
    const Dims& dims = program.instructions[index].type.dims;
    return !is_batched(dims) || dims[0].batched();
  };
  for (int index = 0; index < program.input_count; ++index) {
    if (!rows_first(index)) return false;
  }
  return std::ranges::all_of(program.results, rows_first) &&
         std::ranges::all_of(program.instructions, [&](const Instruction& instruction) {
           return keeps_rows_apart(program, instruction);
         });
}

std::int64_t chunk_rows(const Program& program, std::int64_t batch, std::size_t word_size,
                        std::int64_t chunk_bytes) {
  if (batch <= 1) return batch;
  const std::int64_t row_bytes = peak_row_elements(program) * static_cast<std::int64_t>(word_size);
  const std::int64_t most = std::max<std::int64_t>(chunk_bytes / row_bytes, 1);
  if (batch <= most || !has_independent_rows(program)) return batch;
  return divide_up(batch, divide_up(batch, most));
}

}  // namespace tercet::plan
