#pragma once

#include <cstdint>

#include "ops/tables/octaves.h"
#include "ops/tables/splines.h"
#include "protocols/protocol.h"

// Tables for `Protocol::interpolate`.

namespace tercet::ops {

struct FittedGrid {
  protocols::Grid grid;
  /// The fractional bits of the result, which is below 2^`whole_bits` in size.
  int scale, whole_bits;
};

/// A curve from `sigmoid` to `softplus`, with its ramp, for x and the result at `frac_bits`. It is
/// off by at most half a unit.
struct CurveGrid {
  FittedGrid fit;
  /// The grid serves every x for which x / 2^`grain_bits` can round to at most `reach` in size.
  int grain_bits;
  std::int64_t reach;
  /// What the curve is beyond that, apart from its ramp.
  int left, right;
};

CurveGrid grid_of(Curve curve, int frac_bits);

/// exp(x) for x at `frac_bits`, from -`reach` - 1 to 1. If one of fewer than 2^`growth` results is
/// above 1/e, their sum is off by 2^-(`frac_bits` + 1) of itself at most, even if those below
/// -`reach` are left out.
struct ExponentialGrid {
  FittedGrid fit;
  std::int64_t reach;
};

ExponentialGrid exponential_grid(int frac_bits, int growth);

/// exp(x) for x at `scale`, from -`reach` - 1 up to where it has `whole_bits`. It is off by
/// 2^-(`frac_bits` + 2) of itself or of 1, even if it is left out below -`reach`.
ExponentialGrid unbounded_exponential_grid(int scale, int frac_bits, int whole_bits);

/// `Mantissa` as a function of t = 4m - 3 at `scale`, for m from 255/512 to 1. It is off by at most
/// 2^(1 - `fine`).
FittedGrid mantissa_grid(Mantissa function, int fine, int scale);

/// 1 / sqrt(x) for x from 1/4 to 1 at `scale`. It is off by at most 2^-14.
FittedGrid inverse_root_grid(int scale);

}  // namespace tercet::ops
