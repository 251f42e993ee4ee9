#include "plan/ranges.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string_view>

#include "base/dtype.h"
#include "base/shapes.h"

namespace tercet::plan {
namespace {

constexpr std::int64_t most_columns_of_a_regression = 16;
/// With 16 fractional bits, a constant below this would be off by more than a part in 256.
constexpr double smallest_coarse_constant = 0x1p-9;

bool is_any_of(const Instruction& instruction, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, instruction.op->name) > 0;
}

/// Its result shows the relative error of a small operand.
bool is_root_or_quotient(const Instruction& instruction) {
  return is_any_of(instruction, {"sqrt", "rsqrt", "reciprocal", "divide", "log"});
}

bool is_tiny_constant(const Instruction& instruction) {
  const std::optional<Array>& values = instruction.attributes.values;
  if (!values || values->size() != 1) return false;
  const double size = std::fabs(values->to_vector<double>()[0]);
  return size > 0 && size < smallest_coarse_constant;
}

}  // namespace

bool is_layer(const Instruction& instruction) {
  const Type& type = instruction.type;
  if (!is_floating(type.dtype) || type.dtype == DType::float64) return false;
  return instruction.is("conv") ||
         (instruction.is("matmul") &&
          (type.dims.back().is_open() || type.dims.back().factor() > most_columns_of_a_regression));
}

bool has_layers(const Program& program) {
  return std::ranges::any_of(program.instructions, is_layer);
}

bool needs_fine_numbers(const Program& program) {
  const bool is_network = has_layers(program);
  std::vector<bool> is_secret;
  for (const Instruction& instruction : program.instructions) {
    is_secret.push_back(std::ssize(is_secret) < program.input_count ||
                        std::ranges::any_of(instruction.operands, [&](int operand) -> bool {
                          return is_secret[operand];
                        }));
    if (!is_secret.back()) continue;
    if (instruction.type.dtype == DType::float64) return true;
    if (is_network) continue;
    if (is_root_or_quotient(instruction) || instruction.is("pow")) return true;
    // A public factor keeps its precision.
    if (!instruction.is("multiply") && std::ranges::any_of(instruction.operands, [&](int operand) {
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
    const bool multiplies = is_root_or_quotient(reader) ||
                            is_any_of(reader, {"multiply", "scale", "matmul", "conv", "pow"});
    if (multiplies || (is_factor[index] && reader.op->range.result == Range::Result::moved)) {
      for (const int operand : reader.operands) is_factor[operand] = true;
    }
  }
  return is_factor;
}

std::vector<bool> find_liftable(const Program& program, int frac_bits) {
  const bool has_functions = frac_bits >= 2 && frac_bits <= 32;  // with twice as many
  const std::vector<int> uses = count_uses(program);
  std::vector<bool> is_liftable(uses.size());
  for (const Instruction& reader : program.instructions) {
    if (!is_any_of(reader, {"add", "subtract", "multiply", "sum", "mean", "cumsum", "reshape",
                            "transpose"}) &&
        !(has_functions && is_root_or_quotient(reader))) {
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

}  // namespace tercet::plan
