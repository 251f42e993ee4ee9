#include "runtime/work_estimate.h"

#include <algorithm>

#include "plan/chunks.h"

namespace tercet::runtime {

double count_operations(const plan::Program& program, std::int64_t batch) {
  double total = 0;
  for (const plan::Instruction& instruction : program.instructions)
    total += cost_of(program, instruction, batch).operations;
  return total;
}

double largest_bytes(const Roster& roster, const plan::Program& program, std::int64_t batch) {
  const std::size_t word_size = roster.ring().word_size();
  const std::int64_t rows = plan::chunk_rows(program, batch, word_size, plan::default_chunk_bytes);
  double elements = 0;
  for (int index = 0; const plan::Instruction& instruction : program.instructions)
    elements = std::max(
        elements,
        cost_of(program, instruction, index++ < program.input_count ? batch : rows).largest);
  return elements * static_cast<double>(word_size);
}

}  // namespace tercet::runtime
