#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "plan/program.h"

namespace tercet::plan {

/// What the instructions that run ahead of the oldest unfinished one may have together, in bytes of
/// their tensors and scratch. A role's memory for them is a few times this.
constexpr std::int64_t most_bytes_ahead = std::int64_t{32} << 20;

/// The elements that an instruction counts for against that, while it runs.
double elements_in_use(const Program& program, const Instruction& instruction, std::int64_t batch);

/// Says which instruction starts next: the first in the program's order whose operands are there.
/// It reads only the program, the batch and the ring, so every role finds the same.
class Schedule {
 public:
  /// It starts those that are `chosen`. All other operands must have their values.
  Schedule(const Program& program, const std::vector<bool>& chosen, std::int64_t batch,
           std::size_t word_size);

  bool is_finished() const { return oldest_ == std::ssize(is_open_); }

  /// Nothing if all must wait.
  std::optional<int> next();
  void finish(int index);
  /// Says that its value has been freed.
  void release(int index) { charge(index, 0); }

 private:
  void charge(int index, double elements);
  void find_oldest();

  const Program& program_;
  std::int64_t batch_;
  double most_ahead_;
  std::vector<bool> is_open_;  // chosen, and not finished
  std::vector<int> missing_operands_;
  std::vector<std::vector<int>> readers_;
  std::set<int> ready_;
  int oldest_ = 0;
  int running_ = 0;
  std::vector<double> charges_;
  double ahead_ = 0;
};

}  // namespace tercet::plan
