#include "base/magnitudes.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/shapes.h"

namespace tercet {
namespace {

/// Gives `use` a span of the numbers, as floats or doubles. It copies neither of those.
template <class Use>
void with_numbers(const Array& values, Use use) {
  const auto size = static_cast<std::size_t>(values.size());
  if (values.dtype() == DType::float32)
    return use(std::span(reinterpret_cast<const float*>(values.bytes().data()), size));
  const Array doubles = values.astype(DType::float64);
  use(std::span(reinterpret_cast<const double*>(doubles.bytes().data()), size));
}

}  // namespace

std::vector<double> largest_sizes(const Array& values, std::int64_t columns) {
  std::vector<double> result(columns);
  with_numbers(values, [&]<class Number>(std::span<const Number> numbers) {
    // Short rows are read several at a time, so that the loop fills its vectors.
    std::vector<Number> largest(divide_up(256, columns) * columns);
    for (std::size_t first = 0; first < numbers.size(); first += largest.size()) {
      const std::size_t count = std::min(largest.size(), numbers.size() - first);
      for (std::size_t i = 0; i < count; ++i)
        largest[i] = std::max(largest[i], std::fabs(numbers[first + i]));
    }
    for (std::size_t i = 0; i < largest.size(); ++i)
      result[i % columns] = std::max<double>(result[i % columns], largest[i]);
  });
  return result;
}

std::int64_t count_larger(const Array& values, double size) {
  std::int64_t count = 0;
  with_numbers(values, [&](auto numbers) {
    count = std::ranges::count_if(numbers, [&](double x) { return std::fabs(x) > size; });
  });
  return count;
}

}  // namespace tercet
