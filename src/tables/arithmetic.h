#pragma once

#include "tables/column.h"

// Row by row. A result is missing where an operand is, and has the bounds that follow from theirs.

namespace tercet::tables {

/// Refuses a column of anything else. Bools become integers.
Column as_number(const Column& x);
Column as_real(const Column& x);

Column sum_of(const Column& x, const Column& y);
Column difference_of(const Column& x, const Column& y);
Column product_of(const Column& x, const Column& y);
/// A real. No row of `y` may be zero, even if it has no value.
Column quotient_of(const Column& x, const Column& y);
/// Of integers, by a positive one.
Column floor_quotient_of(const Column& x, std::int64_t divisor);
Column size_of(const Column& x);
Column smaller_of(const Column& x, const Column& y);
Column larger_of(const Column& x, const Column& y);

/// To a decimal, with ties to the even digit. A real must be below 2^62 in those units.
Column rounded(const Column& x, int places);

/// Of dates or times.
Column year_of(const Column& x);
Column month_of(const Column& x);
/// Whole days, of a date or a time as a date, and of a difference as an integer.
Column days_of(const Column& x);

}  // namespace tercet::tables
