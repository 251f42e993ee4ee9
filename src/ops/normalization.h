#pragma once

#include "ops/value.h"

// Layer and RMS normalization. `axes` are neighbours, and the result has the shape of `around`.

namespace tercet::ops {

/// Whether a row's mean is taken off it first, as in layer normalization, or not, as in RMS
/// normalization.
enum class Centring { mean, none };

/// Wide and narrow rows are alike, since no square is rounded at a fixed scale. The distances from
/// a row's first element, or without centring from zero, must sum to less than 2^(k-12-f).
Value normalize(const Context& context, const Value& x, const Shape& axes, double epsilon,
                Centring centring);

}  // namespace tercet::ops
