#pragma once

#include <string>

#include "tercet/array.h"
#include "tercet/plan.h"

namespace tercet::measure {

constexpr double default_tolerance = 0.01;

struct Accuracy {
  /// The largest absolute difference from the reference.
  double largest_error = 0;
  /// Describes the first wrong element. Empty if there is none.
  std::string fault = {};

  bool is_correct() const { return fault.empty(); }
};

/// What a plan's outputs should be, by `evaluate_in_double`.
class AnswerKey {
 public:
  /// A floating element may be off by `tolerance` times (1 + |reference|), and any other not at
  /// all. Near ties of an `argmax` are passed over. Refuses inputs that leave nothing else.
  AnswerKey(Plan plan, const NamedArrays& inputs, double tolerance = default_tolerance);

  Accuracy check(const NamedArrays& outputs) const;

 private:
  Plan plan_;
  double tolerance_;
  NamedArrays expected_;
};

}  // namespace tercet::measure
