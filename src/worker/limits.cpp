#include "worker/limits.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/chunks.h"
#include "session/memory_model.h"

namespace tercet::worker {
namespace {

constexpr double words_of_a_held_element = 4;
constexpr double bytes_of_a_handle = 1024;
/// A comparison takes about as long as this many multiply-adds.
constexpr double operations_of_a_comparison = 1000;

/// An axis of size 0 counts as 1, since tables are made for each of the other axes.
double extent(const Shape& shape) {
  double count = 1;
  for (const std::int64_t size : shape) count *= std::max(static_cast<double>(size), 1.0);
  return count;
}

struct Appetite {
  /// Of the largest tensor that it makes on the way.
  double elements;
  double operations;
};

Appetite appetite_of(const plan::Program& program, const plan::Instruction& instruction,
                     std::int64_t batch) {
  const auto operand = [&](int i) {
    return at_batch(program.instructions[instruction.operands[i]].type.dims, batch);
  };
  const double result = extent(at_batch(instruction.type.dims, batch));
  double largest = result;
  for (int i = 0; i < std::ssize(instruction.operands); ++i)
    largest = std::max(largest, extent(operand(i)));

  const plan::Attributes& attributes = instruction.attributes;
  if (attributes.lists.contains("pads_before")) {
    Shape padded = operand(0);
    for (std::size_t axis = 2; axis < padded.size(); ++axis) {
      padded[axis] = std::max(padded[axis], std::int64_t{1}) +
                     attributes.list("pads_before")[axis - 2] +
                     attributes.list("pads_after")[axis - 2];
    }
    largest = std::max(largest, extent(padded));
  }
  if (attributes.lists.contains("kernel")) {  // the windows of one axis at a time are stacked
    double overlap = 1;
    for (std::size_t axis = 0; const std::int64_t size : attributes.list("kernel"))
      overlap = std::max(overlap, extent({size}) / extent({attributes.list("strides")[axis++]}));
    largest *= overlap;
  }
  if (instruction.is("look_up")) {
    const auto rows = static_cast<double>(operand(0).end()[-2]);
    largest = std::max(largest, extent(operand(1)) * rows);
    return {largest, result * rows + operations_of_a_comparison * largest};
  }
  if (instruction.is("matmul")) return {largest, result * extent({operand(0).back()}) + largest};
  if (instruction.is("conv"))
    return {largest, result * extent(operand(1)) / extent({operand(1)[0]}) + largest};
  if (instruction.op->traits.is_polynomial) return {largest, largest};
  const double passes = instruction.is("sort") || instruction.is("argsort")
                            ? std::pow(std::log2(largest + 1), 2) / 4
                            : 2.0 * instruction.op->traits.scratch;
  return {largest, operations_of_a_comparison * (passes + 1) * largest};
}

}  // namespace

Limits Limits::none() {
  constexpr double any = std::numeric_limits<double>::infinity();
  return {any, any, any, any, any, any, any, any, 0};
}

void Limits::require_memory(double bytes) const {
  require(
      bytes <= memory_mib * mebibyte,
      "the session would need {:.0f} MiB, and the limit memory_mib is {}; drop tensors, or work "
      "on smaller ones",
      std::ceil(bytes / mebibyte), memory_mib);
}

void Limits::require_room(const session::Roster& roster, const plan::Program& program,
                          std::int64_t batch, double held) const {
  require(static_cast<double>(program.instructions.size()) <= instructions,
          "the request has {} instructions, and the limit instructions is {}; reveal or save "
          "something on the way",
          program.instructions.size(), instructions);
  if (std::isinf(memory_mib) && std::isinf(operations)) return;
  double total = 0;
  for (const plan::Instruction& instruction : program.instructions) {
    total += appetite_of(program, instruction, batch).operations;
  }
  require(total <= operations,
          "the request takes about {:.1e} operations, and the limit operations is {:.1e}; split it",
          total, operations);
  const std::size_t word_size = roster.ring().word_size();
  const std::int64_t rows = plan::chunk_rows(program, batch, word_size, plan::default_chunk_bytes);
  for (const plan::Instruction& instruction : program.instructions)
    require_memory(held + appetite_of(program, instruction, rows).elements *
                              static_cast<double>(word_size));
  require_memory(held + static_cast<double>(session::estimate_memory(roster, program, batch).peak));
}

double held_bytes(const session::Roster& roster, const Dims& dims) {
  return bytes_of_a_handle + words_of_a_held_element * extent(at_batch(dims, 1)) *
                                 static_cast<double>(roster.ring().word_size());
}

bool RateLimit::take(double per_second) {
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double> since = now - std::exchange(taken_at_, now);
  debt_ = std::max(debt_ - since.count() * per_second, 0.0);
  if (debt_ + 1 > std::max(per_second, 1.0)) return false;
  debt_ += 1;
  return true;
}

}  // namespace tercet::worker
