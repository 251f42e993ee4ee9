#include "plan/operators/costs.h"

// The constants are fitted to the time and the peak resident memory of real runs.

namespace tercet::plan {

Cost linear_cost(const Shapes& shapes) {
  return {.largest = shapes.most_elements(), .operations = shapes.most_elements()};
}

Cost product_cost(const Shapes& shapes) {
  Cost cost = linear_cost(shapes);
  cost.factors = shapes.operand_elements();
  cost.products = extent(shapes.result);
  return cost;
}

Cost matrix_cost(const Shapes& shapes, double terms) {
  Cost cost = product_cost(shapes);
  cost.multiply_adds = terms * extent(shapes.result);
  cost.operations += cost.multiply_adds;
  return cost;
}

Cost contest_cost(const Shapes& shapes, double overlap) {
  constexpr double candidates_and_differences = 2.5;
  Cost cost = cost_per_element(shapes, {});
  cost.comparisons = overlap * shapes.operand_elements() / 2;
  cost.copies = overlap * shapes.operand_elements() * candidates_and_differences;
  return cost;
}

Cost cost_per_element(const Shapes& shapes, PerElement each) {
  const double elements = shapes.most_elements();
  return {.comparisons = each.comparisons * elements,
          .curves = each.curves * elements,
          .interpolated = each.interpolated * elements,
          .scratch = each.scratch * extent(shapes.result),
          .largest = elements,
          .operations = operations_of_a_comparison * (2 * each.scratch + 1) * elements};
}

Cost ranking_cost(double rows, double key_bits, double moved) {
  constexpr double copies_of_a_ranked_row = 14, copies_of_a_moved_element = 5;
  return {.copies = std::max(key_bits > 0 ? copies_of_a_ranked_row * rows : 0,
                             copies_of_a_moved_element * moved),
          .largest = std::max(rows, moved),
          .operations = operations_of_a_comparison * (rows * key_bits + moved) / 2};
}

}  // namespace tercet::plan
