#pragma once

#include <functional>
#include <vector>

#include "io/cells.h"
#include "tercet/shape.h"

namespace tercet::io {

/// Whether a table of that many rows and columns is what its reader expects.
using Fits = std::function<bool(const Shape&)>;

/// Leaves the rows of numbers, at least one and all of one width, and marks a column of IDs. Where
/// something could be either a heading or data, it refuses.
void remove_headings(std::vector<Row>& rows, const Fits& fits);

}  // namespace tercet::io
