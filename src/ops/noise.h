#pragma once

#include "ops/value.h"

namespace tercet::ops {

enum class Noise { laplace, gaussian };

/// Integers, to which each holder adds a draw at the full `scale`. So all holders but one together
/// still face one whole draw, and the variance grows with their number.
Secret noise(const Context& context, const Shape& shape, Noise kind, double scale);

}  // namespace tercet::ops
