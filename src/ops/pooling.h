#pragma once

#include "ops/value.h"
#include "tercet/operations.h"

// Pooling goes one spatial axis at a time, so that overlapping windows share their work.
// `options.window` has every entry filled in.

namespace tercet::ops {

/// A truncation that is owed stays owed, for fewer elements, unless the protocol prefers it first.
Value max_pool(const Context& context, const Value& x, const Shape& kernel,
               const PoolOptions& options);

Value average_pool(const Context& context, const Value& x, const Shape& kernel,
                   const PoolOptions& options);

}  // namespace tercet::ops
