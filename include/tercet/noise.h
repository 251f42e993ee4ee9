#pragma once

#include "tercet/export.h"
#include "tercet/tensor.h"

namespace tercet {

/// Each holder adds its own discrete Laplace noise of that scale to the integers `x`, and nobody
/// learns any of it. If one person can change `x` by at most s, summed over its elements, a scale
/// of s / ε makes the result ε-differentially private. `Table::aggregate` works that out by itself.
TERCET_API Tensor add_noise(const Tensor& x, double scale);

}  // namespace tercet
