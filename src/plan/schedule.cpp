#include "plan/schedule.h"

#include <algorithm>
#include <utility>

#include "base/shapes.h"

// Two rules keep shared rounds from paying twice. A value with several readers pays its truncation
// before any of them starts, and a product that finds an operand's mask under way waits a round for
// it.

namespace tercet::plan {
namespace {

/// Each has a stack of its own.
constexpr int most_running = 128;

}  // namespace

double elements_in_use(const Program& program, const Instruction& instruction, std::int64_t batch) {
  double elements = extent(at_batch(instruction.type.dims, batch));
  for (const int operand : instruction.operands)
    elements = std::max(elements, extent(at_batch(program.instructions[operand].type.dims, batch)));
  return elements + cost_of(program, instruction, batch).scratch;
}

Schedule::Schedule(const Program& program, const std::vector<bool>& chosen, std::int64_t batch,
                   std::size_t word_size)
    : program_(program),
      batch_(batch),
      most_ahead_(static_cast<double>(most_bytes_ahead) / static_cast<double>(word_size)),
      is_open_(chosen),
      missing_operands_(chosen.size()),
      readers_(chosen.size()),
      charges_(chosen.size()) {
  for (int index = static_cast<int>(chosen.size()) - 1; index >= 0; --index) {
    if (!chosen[index]) continue;
    for (const int operand : program.instructions[index].operands) {
      readers_[operand].push_back(index);
      if (chosen[operand]) ++missing_operands_[index];
    }
    if (missing_operands_[index] == 0) ready_.insert(ready_.begin(), index);
  }
  find_oldest();
}

std::optional<int> Schedule::next() {
  if (ready_.empty()) return std::nullopt;
  const int index = *ready_.begin();
  if (index != oldest_) {
    const double elements = elements_in_use(program_, program_.instructions[index], batch_);
    if (running_ >= most_running || ahead_ + elements > most_ahead_) return std::nullopt;
    charge(index, elements);
  }
  ++running_;
  return ready_.extract(index).value();
}

void Schedule::finish(int index) {
  --running_;
  is_open_[index] = false;
  if (index != oldest_)
    charge(index, extent(at_batch(program_.instructions[index].type.dims, batch_)));
  for (const int reader : readers_[index]) {
    if (--missing_operands_[reader] == 0) ready_.insert(reader);
  }
  find_oldest();
}

void Schedule::charge(int index, double elements) {
  ahead_ += elements - std::exchange(charges_[index], elements);
}

void Schedule::find_oldest() {
  for (; !is_finished(); ++oldest_) {
    release(oldest_);
    if (is_open_[oldest_]) return;
  }
}

}  // namespace tercet::plan
