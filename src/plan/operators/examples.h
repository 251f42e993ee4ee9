#pragma once

#include <vector>

#include "plan/operator.h"

namespace tercet::plan {

using Examples = std::vector<Example>;

inline Example::Operand reals(Shape shape, double low = -20, double high = 20) {
  return {DType::float64, std::move(shape), low, high};
}

inline Example::Operand wholes(Shape shape, double low = -20, double high = 20) {
  return {DType::int64, std::move(shape), low, high};
}

inline Example::Operand truths(Shape shape) { return {DType::boolean, std::move(shape), 0, 1}; }

/// A square of floating numbers.
Rule<Examples(std::int64_t)> one_real(double low, double high, const Attributes& attributes = {});
/// That, and a square of integers.
Rule<Examples(std::int64_t)> one_number(const Attributes& attributes = {});
/// Two of either kind, with and without broadcasting.
Examples two_numbers(std::int64_t size);

}  // namespace tercet::plan
