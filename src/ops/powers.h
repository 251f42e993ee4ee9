#pragma once

#include <vector>

#include "ops/tables/octaves.h"
#include "ops/value.h"

// Functions that first find the octave of x, by comparing it with powers of two. They take
// a product as it stands, so that a small one loses nothing to its truncation. Each is off by less
// than 1.5 units plus 2^-(F-3) of the result, at the fine scale F.

namespace tercet::ops {

Value reciprocal(const Context& context, const Value& x);
Value sqrt(const Context& context, const Value& x);
Value rsqrt(const Context& context, const Value& x);
Value log(const Context& context, const Value& x);

/// exp(y·log |x|), with the sign and the zeros that C gives.
Value pow(const Context& context, const Value& x, const Value& y);

/// With at most twice its fractional bits. A product keeps that many.
Secret unrounded(const Context& context, const Value& x);

/// Octaves with room for t at the fine scale.
Octaves octaves_between(const Context& context, int low, int top);

/// The rows of a table of `octaves`, for an x that is below their top, or equal to it. An x within
/// a 256th of the next octave may get the rows of that one.
std::vector<Share> read_octave(const Context& context, const Share& x, const Octaves& octaves,
                               const Table& table);

/// The function of x's mantissa at the fine scale, from x and those rows.
Share of_mantissa(const Context& context, Mantissa function, const Share& x, const Octaves& octaves,
                  const std::vector<Share>& rows);

/// It is zero below the octaves.
Share power_in(const Context& context, const Share& x, const Octaves& octaves, const Power& power);

/// The logarithm of a share at `scale`. It is about zero below the octaves.
Share log_in(const Context& context, const Share& x, const Octaves& octaves, int scale,
             int result_scale);

/// |x|, and the bits [x >= 0].
struct Magnitude {
  Share size;
  protocols::Sign sign;
  /// `size` is at most 2 to this power.
  int bits;
};

Magnitude magnitude_of(const Context& context, const Secret& x);

/// `value` where the bit is set, and its negative elsewhere.
Share with_sign(const Context& context, const protocols::Sign& sign, const Share& value);

}  // namespace tercet::ops
