#pragma once

#include <cstdint>
#include <functional>
#include <span>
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
  /// Called with the index of each instruction before it starts, and when it has run.
  std::function<void(int)> on_start = {};
  std::function<void(int)> on_step = {};
  /// If it is not empty, the audience of each instruction's checks.
  std::span<const ops::Audience> audiences = {};
  /// False if no later run takes the same inputs, so that nothing need be remembered of them.
  bool inputs_last = true;
};

/// Runs a program at one role and gives its results, which may still owe a truncation. Instructions
/// that do not depend on each other share their rounds, as `Schedule` allows. A value is freed
/// after its last use. A large batch runs in chunks of rows, and whatever does not depend on the
/// rows is then computed, and masked, once.
std::vector<ops::Value> evaluate(const ops::Context& context, const Program& program,
                                 std::vector<ops::Value> inputs, const Evaluation& evaluation);

}  // namespace tercet::plan
