#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ops/value.h"
#include "plan/chunks.h"
#include "plan/program.h"

namespace tercet::plan {

/// Stands for the truncation of the results, where an instruction's index would.
constexpr int outputs_step = -1;

struct Evaluation {
  /// Ignored if the program leaves no batch size open.
  std::int64_t batch = 1;
  std::int64_t chunk_bytes = default_chunk_bytes;
  /// Called with the part that is done, from 0 to 1.
  std::function<void(double)> on_progress = {};
  /// Called with the index of each instruction when it has run.
  std::function<void(int)> on_step = {};
  /// Called before that, with its value, which may still owe a truncation.
  std::function<void(int, const ops::Value&)> on_value = {};
  /// Gives what an instruction reads in place of an operand's value. It is told both indices.
  std::function<ops::Value(int instruction, int operand, const ops::Value&)> read = {};
};

/// Runs a program at one role and gives its results, which may still owe a truncation. A value is
/// freed after its last use. A large batch runs in chunks of rows, and whatever does not depend on
/// the rows is then computed, and masked, once.
std::vector<ops::Value> evaluate(const ops::Context& context, const Program& program,
                                 std::vector<ops::Value> inputs, const Evaluation& evaluation);

}  // namespace tercet::plan
