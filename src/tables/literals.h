#pragma once

#include <string>

#include "tables/column.h"

// A literal is a clear column of one row, which is written into the query.

namespace tercet::tables {

bool is_missing(const ClearColumn& literal);

enum class Use { comparison, arithmetic };

/// In the type that it has beside a column: a missing value takes any, a text becomes a category, a
/// date or a time, and a fraction becomes an exact decimal where the result is one.
ClearColumn adapted(const ClearColumn& literal, const ColumnType& beside, Use use);

/// With bounds that are its value.
Column column_of(const ClearColumn& literal);

}  // namespace tercet::tables
