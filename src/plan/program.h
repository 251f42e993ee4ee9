#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "plan/operator.h"

namespace tercet::plan {

struct Instruction {
  const Operator* op;
  /// Indices of earlier instructions.
  std::vector<int> operands;
  Attributes attributes;
  Type type;
  /// Of its results after the first.
  std::vector<Type> further = {};

  /// For passes. All else asks the operator's entry.
  bool is(std::string_view name) const { return op->name == name; }
};

/// The instructions of a plan. The first `input_count` are its inputs.
struct Program {
  std::vector<Instruction> instructions;
  int input_count = 0;
  std::vector<int> results;
};

/// True if it has only sums, products and moves of integers.
bool is_modular(const Program& program);

/// How often each instruction's value is an operand or a result.
std::vector<int> count_uses(const Program& program);

/// From shapes alone. So it is safe on any program, as running one is not, even on blanks.
Cost cost_of(const Program& program, const Instruction& instruction, std::int64_t batch);

}  // namespace tercet::plan
