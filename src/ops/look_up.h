#pragma once

#include "ops/value.h"

namespace tercet::ops {

/// The rows of `table`, which is [..., V, D], that `indices`, which are [..., M], name: [..., M,
/// D]. Exact. Each index takes about 2·sqrt(V) narrow comparisons to become a row of V bits, and
/// those multiply the table.
Value look_up(const Context& context, const Value& table, const Value& indices);

/// Those bits, as [labels, classes]. Needs 0 <= label < `classes`.
Value one_hot(const Context& context, const Value& labels, std::int64_t classes);

/// True if `look_up` sorts the indices among the table's rows, and false if it multiplies the table
/// by a mark for each index and row.
bool looks_up_by_ranks(const Shape& table, const Shape& indices);

}  // namespace tercet::ops
