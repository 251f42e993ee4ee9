#pragma once

#include <cstdint>
#include <vector>

#include "tercet/array.h"

// Fast passes over the sizes of an array's numbers. They leave NaN out.

namespace tercet {

/// The largest size in each of `columns` columns, whose number divides the array's size.
std::vector<double> largest_sizes(const Array& values, std::int64_t columns = 1);

std::int64_t count_larger(const Array& values, double size);

}  // namespace tercet
