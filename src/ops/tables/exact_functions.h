#pragma once

#include "ops/tables/octaves.h"
#include "ops/tables/real.h"
#include "ops/tables/splines.h"

namespace tercet::ops::tables {

/// A curve for x >= 0, and how it goes on for x < 0: as `mirror`·y + `lift`.
struct Half {
  Function function;
  /// What it tends to.
  int limit;
  int mirror;
  int lift = 0;
};

Half half_of(Curve curve);

Real of_mantissa(Mantissa function, const Real& m);

}  // namespace tercet::ops::tables
