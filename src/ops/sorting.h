#pragma once

#include "ops/value.h"
#include "tercet/operations.h"

// The first `count` elements along `axis` in that order, by a bitonic network that is cut down to
// what they depend on. With c = log2(count), n elements take about n·c²/4 comparisons, in
// (c + 1)(log2 n - c/2) steps. Exact. The results are [before the axis, count, after it].

namespace tercet::ops {

Value sort(const Context& context, const Value& x, std::int64_t axis, std::int64_t count,
           Order order);

struct Sorted {
  Value values, indices;
};

/// Of equal elements the earlier comes first, for which each step also compares indices.
Sorted sort_with_indices(const Context& context, const Value& x, std::int64_t axis,
                         std::int64_t count, Order order);

/// True if these use a radix sort, and false for a bitonic network.
bool sorts_by_ranks(const Shape& shape, std::int64_t axis, std::int64_t count);

}  // namespace tercet::ops
