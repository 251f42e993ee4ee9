#include "runtime/memory_model.h"

#include <algorithm>
#include <vector>

#include "base/shapes.h"
#include "plan/chunks.h"
#include "plan/schedule.h"

// The constants are fitted to the peak resident memory of real runs.

namespace tercet::runtime {
namespace {

/// The owner of an input keeps it in the clear beside its share.
constexpr double input_words = 2;
/// Beside their shares while they are read and shared, and more for the one that is being encoded.
constexpr double sharing_words = 0.8;
constexpr double encoding_words = 1.8;
/// The dealt term of a product, and its truncation.
constexpr double result_words = 1.5;
/// The guard's test of an operand's width, where the opened values wait for a check of their MACs.
constexpr double authenticated_test_words = 8;
/// The most that is needed for each element that counts against `plan::most_bytes_ahead`.
constexpr double words_ahead = 5;

/// The program, its libraries and the TLS links.
constexpr double process_bytes = 13e6;
/// Freed buffers that are kept for reuse, and messages that have come early.
constexpr double most_idle_bytes = 32e6;
constexpr double idle_share = 0.5;

double size_of(const plan::Instruction& instruction, std::int64_t rows) {
  return static_cast<double>(element_count(at_batch(instruction.type.dims, rows)));
}

/// What `ops::interpolates` will say.
bool interpolates(const Roster& roster) {
  const Settings& settings = roster.settings();
  return roster.protocol().has_provider() && !roster.protocol().catches_cheating &&
         settings.holders == 2 && settings.modulus.empty() &&
         settings.rounding == Rounding::stochastic;
}

/// Even a sum may have an operand tested. That is small beside the shares unless they have MACs.
double words_to_test(const plan::Program& program, const plan::Instruction& instruction,
                     std::int64_t rows, const Roster& roster) {
  if (!roster.settings().guard || !roster.protocol().catches_cheating) return 0;
  double largest = 0;
  for (const int operand : instruction.operands)
    largest = std::max(largest, size_of(program.instructions[operand], rows));
  return authenticated_test_words * largest;
}

/// For each instruction, the words that are needed beside the live tensors while it runs. Those
/// that are equally far from the inputs are taken to run together, as far as the schedule lets
/// them.
std::vector<double> workspaces_of(const plan::Program& program, std::int64_t rows,
                                  const Roster& roster, double word) {
  const protocols::MemoryCosts& costs = roster.protocol().memory;
  const double most_ahead = static_cast<double>(plan::most_bytes_ahead) / word;
  std::vector<double> own, small, at_depth(program.instructions.size() + 1);
  std::vector<int> depths;
  for (const plan::Instruction& instruction : program.instructions) {
    const plan::Cost cost = cost_of(program, instruction, rows);
    const double curves = cost.interpolated > 0 && interpolates(roster) ? cost.interpolated
                                                                        : cost.curves * costs.curve;
    own.push_back(cost.comparisons * costs.comparison + curves + cost.copies * costs.share +
                  cost.factors * costs.operand + cost.products * result_words);
    small.push_back(elements_in_use(program, instruction, rows) <= most_ahead ? own.back() : 0);
    int depth = 0;
    for (const int operand : instruction.operands) depth = std::max(depth, depths[operand]);
    depths.push_back(depth + (own.back() > 0 ? 1 : 0));
    at_depth[depths.back()] += small.back();
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i] > 0) own[i] += std::min(at_depth[depths[i]] - small[i], words_ahead * most_ahead);
  }
  return own;
}

std::int64_t resident_bytes(double working, double idle) {
  constexpr double most_bytes = 1e18;  // keeps the conversion defined for any plan
  return static_cast<std::int64_t>(std::min(process_bytes + working + idle, most_bytes));
}

}  // namespace

MemoryEstimate estimate_memory(const Roster& roster, const plan::Program& program,
                               std::int64_t batch) {
  const protocols::MemoryCosts& costs = roster.protocol().memory;
  const std::size_t word_size = roster.ring().word_size();
  const auto word = static_cast<double>(word_size);
  const std::int64_t rows = plan::chunk_rows(program, batch, word_size, plan::default_chunk_bytes);
  const auto words_of = [&](int index) {
    const plan::Instruction& value = program.instructions[index];
    return index < program.input_count ? input_words * size_of(value, batch)
                                       : costs.share * size_of(value, rows);
  };

  double inputs = 0;
  double largest_input = 0;
  for (int index = 0; index < program.input_count; ++index) {
    inputs += size_of(program.instructions[index], batch);
    largest_input = std::max(largest_input, size_of(program.instructions[index], batch));
  }
  MemoryEstimate estimate;
  estimate.peak = resident_bytes(
      ((costs.share + sharing_words) * inputs + encoding_words * largest_input) * word, 0);
  const auto add_step = [&](double words) {
    const double idle = std::min(idle_share * words * word, most_idle_bytes);
    estimate.steps.push_back(resident_bytes(words * word, idle));
    estimate.peak = std::max(estimate.peak, estimate.steps.back());
  };

  const std::vector<double> workspaces = workspaces_of(program, rows, roster, word);
  double live = input_words * inputs;
  std::vector<int> uses = plan::count_uses(program);
  for (int index = program.input_count; index < std::ssize(program.instructions); ++index) {
    const plan::Instruction& instruction = program.instructions[index];
    live += words_of(index);
    add_step(live + std::max(workspaces[index], words_to_test(program, instruction, rows, roster)));
    for (const int operand : instruction.operands) {
      const bool next_chunk_needs_it = rows < batch && operand < program.input_count;
      if (--uses[operand] == 0 && !next_chunk_needs_it) live -= words_of(operand);
    }
  }
  for (const int result : program.results) {
    live += (costs.share + result_words) * size_of(program.instructions[result], batch);
  }
  add_step(live);
  return estimate;
}

}  // namespace tercet::runtime
