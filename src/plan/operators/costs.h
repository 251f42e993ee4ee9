#pragma once

#include "plan/operator.h"

namespace tercet::plan {

/// A comparison takes about as long as this many multiply-adds.
constexpr double operations_of_a_comparison = 1000;

/// Only sums and moves.
Cost linear_cost(const Shapes& shapes);
/// One product of its operands.
Cost product_cost(const Shapes& shapes);
/// The same, with `terms` multiply-adds for each element of the result.
Cost matrix_cost(const Shapes& shapes, double terms);
/// The largest among its operand's elements, each of which stands in `overlap` contests.
Cost contest_cost(const Shapes& shapes, double overlap);

/// Ranking `rows` by so many `key_bits`, which may be none, and moving `moved` elements.
Cost ranking_cost(double rows, double key_bits, double moved);

struct PerElement {
  double comparisons = 0;
  double curves = 0;
  double interpolated = 0;
  double scratch = 0;
};
Cost cost_per_element(const Shapes& shapes, PerElement each);

inline Rule<Cost(const Shapes&)> per_element(PerElement each) {
  return [each](const Shapes& shapes) { return cost_per_element(shapes, each); };
}

}  // namespace tercet::plan
