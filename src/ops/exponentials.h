#pragma once

#include <optional>

#include "ops/tables/octaves.h"
#include "ops/value.h"

// What softmax, attention and sampling start with.

namespace tercet::ops {

/// Of rows, as [outer, row, inner].
struct Exponentials {
  /// x less a number within 1 of the maximum of its row.
  Secret gaps;
  int scale;
  /// The exponentials of the gaps, which are below 4, and their sums.
  Share terms, sums;
  /// Those of the sums.
  Octaves octaves;
};

/// The finest scale at which the exponentials of rows of that length can be had.
int finest_exponential(const Context& context, std::int64_t length);

/// Of a settled `x` along neighbouring `axes`, at no more than the scale `finest`. Where `hidden`,
/// which broadcasts to x, is 1 and not 0, the term is 0 and the gap has no meaning.
Exponentials exponentials(const Context& context, const Value& x, const Shape& axes, int finest,
                          const std::optional<Share>& hidden = std::nullopt);

}  // namespace tercet::ops
