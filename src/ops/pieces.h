#pragma once

#include <cstdint>
#include <vector>

#include "ops/tables/grids.h"
#include "ops/tables/table.h"
#include "ops/value.h"

// What functions are put together from. These work on bare shares, so the caller keeps track of
// scales and sees to it that nothing wraps. Operands broadcast.

namespace tercet::ops {

using ring::Ring;
using ring::RingTensor;

/// The scale at which functions work inside. Two numbers below 8 can be multiplied at it.
int fine_scale(const Context& context);

/// Refuses a ring that has no room to work out the function `name` to the context's precision.
void require_function_room(const Context& context, const char* name);

Share whole(const Context& context, std::int64_t number);
/// 2^exponent.
Share unit(const Context& context, int exponent);

Share times(const Context& context, const Share& x, const Share& y);

/// x / 2^bits, for `bits` of either sign.
Share shifted(const Context& context, const Share& x, int bits);

/// [x >= 0], as 0 and 1.
Share reached(const Context& context, const Share& x, int width);

/// Each row of a matrix, in that `shape`.
std::vector<Share> rows_of(const Share& matrix, const Shape& shape);

/// Each of the table's functions at x. `width` must hold x less any threshold.
std::vector<Share> read(const Context& context, const Share& x, int width, const Table& table);

/// Single elements, side by side.
RingTensor row_of(const std::vector<RingTensor>& elements);
RingTensor table_of(const Ring& ring, const std::vector<Shape>& rows);

/// True if shares may drop bits by `resized`, and functions use `Protocol::interpolate`, which is
/// cheaper than splines and polynomials.
bool interpolates(const Context& context);

/// A share of `from`, in the ring of `to` and with `dropped` bits fewer: see `Protocol::resize`.
Share resized(const Context& from, const Share& x, const Context& to, int dropped = 0);

/// A share in the ring of a context of its own.
struct Narrow {
  Context context;
  Share share;
};

/// The function at x, with at most its own fractional bits, in the narrowest ring that holds it.
Narrow interpolated(const Context& context, const Share& x, const FittedGrid& fit, int scale);

/// With public `coefficients`, the constant one first, for |t| <= 1. All are at the fine scale. It
/// takes a product and a truncation for each doubling of the degree.
Share polynomial(const Context& context, const Share& t, const RingTensor& coefficients);

/// x times a factor of any size that the ring holds, for |x| < 4 at the fine scale F. The factor
/// is `high`·2^F + `low` / 2^`factor_guard_bits`, and the result has its scale.
Share times_factor(const Context& context, const Share& x, const Share& high, const Share& low);

}  // namespace tercet::ops
