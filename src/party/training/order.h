#pragma once

#include <cstdint>
#include <vector>

#include "party/training/step.h"
#include "tercet/training.h"

namespace tercet::training {

/// All that is public and changes from step to step. It follows from the schedule and a step's
/// number alone, the same on every machine, so a resumed run goes on as it would have.
class Order {
 public:
  /// The references must outlive it.
  Order(const Step& step, const Schedule& schedule, std::int64_t rows);

  std::int64_t step_count() const { return schedule_.epochs * steps_of_an_epoch_; }

  /// The rows that a step takes, in ascending order. Steps count from 1.
  std::vector<std::int64_t> rows_of(std::int64_t step);
  /// Of an input that is neither data nor state.
  Array value_of(const Step::Input& input, std::int64_t step) const;

 private:
  const Step& step_;
  const Schedule& schedule_;
  std::int64_t steps_of_an_epoch_;
  std::int64_t epoch_ = -1;
  std::vector<std::int64_t> rows_;  // in the order of that epoch
};

}  // namespace tercet::training
