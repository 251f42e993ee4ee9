#pragma once

#include <vector>

#include "plan/operators/in_double.h"

// For the operators that take ranks.

namespace tercet::plan {

/// Refuses anything but one axis of a fixed size.
std::int64_t count_ranked(const Request& request, const Type& type);

/// In the stable order of `keys`. It is empty if a key is unknown.
std::vector<std::size_t> rows_in_order(const std::vector<Numbers>& keys);

}  // namespace tercet::plan
