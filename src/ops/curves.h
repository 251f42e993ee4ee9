#pragma once

#include "ops/tables/splines.h"
#include "ops/value.h"

// Functions as splines. One comparison with all thresholds gives each element the coefficients of
// its piece, and Horner's rule then takes a product and a truncation for each degree. Beyond the
// last pieces the coefficients are zero, so x may have any size. Two holders interpolate an
// activation in a table instead.

namespace tercet::ops {

/// Any curve from `sigmoid` to `softplus`. Off by less than 1.5 units.
Value activation(const Context& context, const Value& x, Curve curve);

/// `Curve::sin` or `Curve::cos`, of radians. The reduction to one turn is exact for every x.
Value wave(const Context& context, const Value& x, Curve curve);

/// Off by less than 1.5 units, plus 2^-(f+2) of the result.
Value exp(const Context& context, const Value& x);

/// The most fractional bits that the argument of a spline may have.
int finest_argument(const Context& context);

/// `exp` of a share at `scale`, which has `width` bits. The result is at the context's scale.
Share exp_at(const Context& context, const Share& x, int scale, int width);

/// exp(x) at `result_scale`, for x <= 0 at the context's scale. If one of 2^`growth` such results
/// is 1, their sum is off by 2^-(f+1) of itself at most, and by their roundings.
Share exp_of_negative(const Context& context, const Share& x, int width, int growth,
                      int result_scale);

}  // namespace tercet::ops
