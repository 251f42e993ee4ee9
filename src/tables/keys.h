#pragma once

#include <vector>

#include "tables/column.h"
#include "tercet/ranking.h"

namespace tercet::tables {

using Keys = std::vector<SortKey>;

void append(Keys& keys, const Keys& more);

/// In the column's own order. All missing values are equal.
Keys order_keys(const Column& column, bool is_descending = false, bool has_missing_first = false);
/// In any order in which equal values are neighbours. Long texts go by their hashes.
Keys identity_keys(const Column& column);
/// Puts the rows where `mask` is true first. It is empty if there is no mask.
Keys true_first(const Mask& mask);

/// As few numbers as tell the same rows apart.
std::vector<Tensor> packed(const Keys& keys);
Tensor all_equal(const std::vector<Tensor>& x, const std::vector<Tensor>& y);
/// For each rank but the last: whether its row and the next have equal `keys`.
Tensor equals_next(const Keys& keys, const Tensor& ranks);

int bits_for(std::int64_t largest);

}  // namespace tercet::tables
