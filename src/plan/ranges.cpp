#include "plan/ranges.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/shapes.h"

namespace tercet::plan {
namespace {

constexpr std::int64_t most_columns_of_a_regression = 16;
/// With 16 fractional bits, a constant below this would be off by more than a part in 256.
constexpr double smallest_coarse_constant = 0x1p-9;
/// Of steps from a product on. It bounds what `find_unrounded` may have computed twice.
constexpr int longest_unrounded_chain = 8;

bool is_product(Arithmetic kind) {
  return kind == Arithmetic::product || kind == Arithmetic::matrix_product ||
         kind == Arithmetic::convolution;
}

bool is_tiny_constant(const Instruction& instruction) {
  const std::optional<Array>& values = instruction.attributes.values;
  if (!values || values->size() != 1) return false;
  const double size = std::fabs(values->to_vector<double>()[0]);
  return size > 0 && size < smallest_coarse_constant;
}

/// For each instruction, whether it depends on an input.
std::vector<bool> find_secrets(const Program& program) {
  std::vector<bool> is_secret;
  is_secret.reserve(program.instructions.size());
  for (const Instruction& instruction : program.instructions) {
    is_secret.push_back(std::ssize(is_secret) < program.input_count ||
                        std::ranges::any_of(instruction.operands, [&](int operand) -> bool {
                          return is_secret[operand];
                        }));
  }
  return is_secret;
}

/// True if it can work on a product that has all its fractional bits.
bool takes_unrounded(const Instruction& reader, const std::vector<bool>& is_secret) {
  const Arithmetic kind = reader.op->arithmetic;
  if (kind == Arithmetic::product)
    return !std::ranges::all_of(reader.operands, [&](int operand) { return is_secret[operand]; });
  return kind == Arithmetic::reshaping || kind == Arithmetic::sum ||
         kind == Arithmetic::root_or_quotient;
}

}  // namespace

bool is_layer(const Instruction& instruction) {
  const auto& [dtype, dims] = instruction.type;
  if (!is_floating(dtype) || dtype == DType::float64) return false;
  return instruction.op->arithmetic == Arithmetic::convolution ||
         (instruction.op->arithmetic == Arithmetic::matrix_product &&
          (dims.back().is_open() || dims.back().factor() > most_columns_of_a_regression));
}

bool has_layers(const Program& program) {
  return std::ranges::any_of(program.instructions, is_layer);
}

bool needs_fine_numbers(const Program& program) {
  const bool is_network = has_layers(program);
  const std::vector<bool> is_secret = find_secrets(program);
  for (std::size_t index = 0; index < is_secret.size(); ++index) {
    const Instruction& instruction = program.instructions[index];
    if (!is_secret[index]) continue;
    if (instruction.type.dtype == DType::float64) return true;
    const Arithmetic kind = instruction.op->arithmetic;
    if (is_network || kind == Arithmetic::product) continue;  // a public factor keeps its precision
    if (kind == Arithmetic::root_or_quotient || kind == Arithmetic::power ||
        std::ranges::any_of(instruction.operands, [&](int operand) {
          return is_tiny_constant(program.instructions[operand]);
        })) {
      return true;
    }
  }
  return false;
}

std::vector<bool> find_factors(const Program& program) {
  std::vector<bool> is_factor(program.instructions.size());
  for (std::size_t index = is_factor.size(); index-- > 0;) {
    const Instruction& reader = program.instructions[index];
    const Arithmetic kind = reader.op->arithmetic;
    if (is_product(kind) || kind == Arithmetic::root_or_quotient || kind == Arithmetic::power ||
        (is_factor[index] && reader.op->range.result == Range::Result::moved)) {
      for (const int operand : reader.operands) is_factor[operand] = true;
    }
  }
  return is_factor;
}

std::vector<bool> find_liftable(const Program& program, int frac_bits) {
  const bool has_functions = frac_bits >= 2 && frac_bits <= 32;  // with twice as many
  const std::vector<int> uses = count_uses(program);
  const std::vector<bool> is_secret = find_secrets(program);
  std::vector<bool> is_liftable(uses.size());
  for (const Instruction& reader : program.instructions) {
    if (!takes_unrounded(reader, is_secret) ||
        (reader.op->arithmetic == Arithmetic::root_or_quotient && !has_functions)) {
      continue;
    }
    for (const int operand : reader.operands) {
      const Dims& dims = program.instructions[operand].type.dims;
      is_liftable[operand] =
          uses[operand] == 1 && (is_batched(dims) || !is_batched(reader.type.dims));
    }
  }
  return is_liftable;
}

std::vector<bool> find_unrounded(const Program& program) {
  const std::vector<int> uses = count_uses(program);
  const std::vector<bool> is_secret = find_secrets(program);
  std::vector<int> steps(uses.size());  // from a product on, or 0 if it owes nothing
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Instruction& instruction = program.instructions[index];
    const Arithmetic kind = instruction.op->arithmetic;
    if (!is_floating(instruction.type.dtype) || kind == Arithmetic::root_or_quotient) continue;
    if (is_product(kind)) steps[index] = 1;
    for (const int operand : instruction.operands) {
      if (steps[operand] > 0 && uses[operand] == 1 && takes_unrounded(instruction, is_secret))
        steps[index] = std::max(steps[index], steps[operand] + 1);
    }
    // A chain that is too long is rounded before a factor, which may make it tiny, and not after.
    if (is_product(kind) && steps[index] > longest_unrounded_chain) {
      for (const int operand : instruction.operands) steps[operand] = 0;
      steps[index] = 1;
    }
  }
  std::vector<bool> is_unrounded(uses.size());
  for (std::size_t index = steps.size(); index-- > 0;) {
    const Instruction& reader = program.instructions[index];
    // A reshaped value is the same value, and must be rounded alike.
    if (!takes_unrounded(reader, is_secret) ||
        (reader.op->arithmetic == Arithmetic::reshaping && !is_unrounded[index])) {
      continue;
    }
    for (const int operand : reader.operands) {
      is_unrounded[operand] =
          uses[operand] == 1 && steps[operand] > 0 && steps[operand] <= longest_unrounded_chain;
    }
  }
  return is_unrounded;
}

}  // namespace tercet::plan
