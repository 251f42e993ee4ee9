#pragma once

#include <gmock/gmock.h>

#include <vector>

#include "tercet/array.h"

namespace tercet::testing {

inline Array vector_of(const std::vector<double>& values) { return {{std::ssize(values)}, values}; }

/// Matches an array with about these elements.
inline auto IsNear(const std::vector<double>& values, double tolerance = 1e-3) {
  return ::testing::ResultOf(
      [](const Array& array) { return array.astype(DType::float64).to_vector<double>(); },
      ::testing::Pointwise(::testing::DoubleNear(tolerance), values));
}

}  // namespace tercet::testing
