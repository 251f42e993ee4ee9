#include "base/matrices.h"

#include <algorithm>

#include "base/shapes.h"
#include "base/threads.h"

namespace tercet {

// A block of `right` at a time, so that the block stays in the cache for all rows.
void add_product(const double* left, const double* right, double* result, ProductSizes sizes) {
  constexpr std::int64_t block = 128;
  const std::int64_t stride = sizes.columns;
  parallel_for(divide_up(sizes.columns, block), [&](std::int64_t part) {
    const std::int64_t width = std::min(block, sizes.columns - part * block);
    for (std::int64_t start = 0; start < sizes.inner; start += block) {
      const std::int64_t end = std::min(start + block, sizes.inner);
      for (std::int64_t row = 0; row < sizes.rows; ++row) {
        double* __restrict sums = result + row * stride + part * block;
        const double* x = left + row * sizes.inner;
        std::int64_t k = start;
        for (; k + 4 <= end; k += 4) {
          const double* y = right + k * stride + part * block;
          for (std::int64_t j = 0; j < width; ++j) {
            sums[j] += x[k] * y[j] + x[k + 1] * y[stride + j] + x[k + 2] * y[2 * stride + j] +
                       x[k + 3] * y[3 * stride + j];
          }
        }
        for (; k < end; ++k) {
          const double* y = right + k * stride + part * block;
          for (std::int64_t j = 0; j < width; ++j) sums[j] += x[k] * y[j];
        }
      }
    }
  });
}

}  // namespace tercet
