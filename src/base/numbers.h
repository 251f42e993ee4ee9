#pragma once

#include <cstddef>
#include <span>

#include "tercet/array.h"

namespace tercet {

/// Gives `use` a span of the numbers, as floats or doubles. It copies neither of those.
template <class Use>
void with_numbers(const Array& values, Use use) {
  const auto size = static_cast<std::size_t>(values.size());
  if (values.dtype() == DType::float32)
    return use(std::span(reinterpret_cast<const float*>(values.bytes().data()), size));
  const Array doubles = values.astype(DType::float64);
  use(std::span(reinterpret_cast<const double*>(doubles.bytes().data()), size));
}

}  // namespace tercet
