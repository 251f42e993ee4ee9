#pragma once

#include <cstdint>
#include <span>

#include "tercet/array.h"

// Clear numbers in double precision.

namespace tercet {

/// The elements of a float64 array, for as long as it lives.
inline std::span<const double> numbers_of(const Array& x) {
  return {reinterpret_cast<const double*>(x.bytes().data()), x.bytes().size() / sizeof(double)};
}

struct ProductSizes {
  std::int64_t rows, inner, columns;
};

/// Adds the product of two row-major matrices to `result`. Every machine gets the same bits.
void add_product(const double* left, const double* right, double* result, ProductSizes sizes);

}  // namespace tercet
