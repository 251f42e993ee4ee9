#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "tercet/array.h"
#include "tercet/operations.h"

// Products and sliding windows in double precision, by their definitions. Each is told the shape of
// its result, and trusts it.

namespace tercet::measure::reference {

using Numbers = std::vector<double>;

/// NaN if either is.
inline double larger(double x, double y) { return x > y || std::isnan(x) ? x : y; }

Numbers broadcast(const Array& x, const Shape& shape);
Numbers matmul(const Array& x, const Array& y, const Shape& shape);
Numbers conv(const Array& x, const Array& weights, const Window& window, std::int64_t groups,
             const Shape& shape);
Numbers max_pool(const Array& x, const Shape& kernel, const PoolOptions& options,
                 const Shape& shape);
Numbers average_pool(const Array& x, const Shape& kernel, const PoolOptions& options,
                     const Shape& shape);

}  // namespace tercet::measure::reference
