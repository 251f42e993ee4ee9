#include "runtime/memory_model.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/chunks.h"

// The constants are fitted to the peak resident memory of real runs.

namespace tercet::runtime {
namespace {

/// In words for each element.
struct MemoryCosts {
  std::string_view protocol;
  /// Of a live tensor.
  double share;
  /// While it is compared: its mask, what is opened, and the messages in flight.
  double comparison;
  /// While it is an operand of a product.
  double operand;
  /// While it is the argument of a sigmoid: the comparisons that pick a piece, and its polynomial.
  double curve;
};

constexpr std::array all_costs{MemoryCosts{"beaver", 1, 5.4, 2.5, 35},
                               MemoryCosts{"snn", 1, 7, 2.5, 24}, MemoryCosts{"fss", 1, 3, 2.5, 14},
                               MemoryCosts{"replicated", 2, 4.6, 1, 42},
                               MemoryCosts{"plain", 1, 1, 0, 20}};

/// What operators need for each element of their largest tensor, in `MemoryCosts`'s units.
struct Demand {
  std::vector<std::string_view> operators;
  double comparisons;
  double curves;
};

const std::vector<Demand>& demands() {
  static const std::vector<Demand> all{
      {{"relu", "maximum", "minimum", "abs", "sign", "floor", "less", "less_equal"}, 1, 0},
      {{"equal", "cast", "layer_norm", "one_hot"}, 2, 0},
      {{"sort", "argsort"}, 3, 0},
      {{"sigmoid", "tanh", "erf", "gelu", "gelu_tanh", "silu", "softplus", "sin", "cos"}, 0, 1},
      {{"softmax", "log_softmax"}, 0, 1.3},
      {{"exp"}, 0, 2.4},
      {{"reciprocal", "sqrt", "rsqrt", "log", "divide", "trunc_divide", "pow"}, 0, 5.3}};
  return all;
}

/// The owner of an input keeps it in the clear beside its share.
constexpr double input_words = 2;
/// While they are read and shared, and more for the one that is being encoded.
constexpr double sharing_words = 2.5;
constexpr double encoding_words = 1.8;
/// The dealt term of a product, and its truncation.
constexpr double result_words = 1.5;
/// For each share that a maximum rearranges: the stacked candidates, and their differences.
constexpr double candidate_words = 2.5;
/// For each share of the marks of a look-up, which has one for each index and row of the table.
constexpr double mark_words = 2.2;

/// The program, its libraries and the TLS links.
constexpr double process_bytes = 13e6;
/// Freed buffers that are kept for reuse, and messages that have come early.
constexpr double most_idle_bytes = 32e6;
constexpr double idle_share = 0.5;

const MemoryCosts& costs_of(const Roster& roster) {
  const auto* found = std::ranges::find(all_costs, roster.protocol().name, &MemoryCosts::protocol);
  ensure(found != all_costs.end(), "a protocol is missing from the memory model");
  return *found;
}

double size_of(const plan::Instruction& instruction, std::int64_t rows) {
  return static_cast<double>(element_count(at_batch(instruction.type.dims, rows)));
}

/// The words that one instruction needs beside its operands and its result.
double workspace_of(const plan::Program& program, const plan::Instruction& instruction,
                    std::int64_t rows, const MemoryCosts& costs) {
  const double result = size_of(instruction, rows);
  const auto is_one_of = [&](const std::vector<std::string_view>& names) {
    return std::ranges::count(names, instruction.op->name) > 0;
  };
  double operands = 0;
  double largest = result;
  for (const int operand : instruction.operands) {
    operands += size_of(program.instructions[operand], rows);
    largest = std::max(largest, size_of(program.instructions[operand], rows));
  }
  for (const Demand& demand : demands()) {
    if (!is_one_of(demand.operators)) continue;
    return (demand.comparisons * costs.comparison + demand.curves * costs.curve) * largest;
  }
  const double contest = candidate_words * costs.share + costs.comparison / 2;
  if (is_one_of({"max", "argmax", "min", "argmin"})) return contest * operands;
  if (instruction.is("max_pool")) {
    const double overlap = static_cast<double>(instruction.attributes.list("kernel")[0]) /
                           static_cast<double>(instruction.attributes.list("strides")[0]);
    return contest * overlap * operands;
  }
  const double product = costs.operand * operands + result_words * result;
  if (instruction.is("look_up")) {
    const Shape table = at_batch(program.instructions[instruction.operands[0]].type.dims, rows);
    const double indices = size_of(program.instructions[instruction.operands[1]], rows);
    return product + mark_words * costs.share * indices * static_cast<double>(table.end()[-2]);
  }
  const bool multiplies =
      is_one_of({"multiply", "matmul", "conv", "where", "logical_and", "logical_xor", "scale"});
  return multiplies ? product : 0;
}

std::int64_t resident_bytes(double working, double idle) {
  constexpr double most_bytes = 1e18;  // keeps the conversion defined for any plan
  return static_cast<std::int64_t>(std::min(process_bytes + working + idle, most_bytes));
}

}  // namespace

MemoryEstimate estimate_memory(const Roster& roster, const plan::Program& program,
                               std::int64_t batch) {
  const MemoryCosts& costs = costs_of(roster);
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
  estimate.peak =
      resident_bytes((sharing_words * inputs + encoding_words * largest_input) * word, 0);
  const auto add_step = [&](double words) {
    const double idle = std::min(idle_share * words * word, most_idle_bytes);
    estimate.steps.push_back(resident_bytes(words * word, idle));
    estimate.peak = std::max(estimate.peak, estimate.steps.back());
  };

  double live = input_words * inputs;
  std::vector<int> uses = plan::count_uses(program);
  for (int index = program.input_count; index < std::ssize(program.instructions); ++index) {
    const plan::Instruction& instruction = program.instructions[index];
    live += words_of(index);
    add_step(live + workspace_of(program, instruction, rows, costs));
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
