#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/layout.h"

namespace tercet::io {

/// The columns of a table that an input takes.
struct Selection {
  /// Counted from 0, in the input's order.
  std::vector<std::size_t> places;
  /// As the header spells them. Empty if it has no names.
  Names names;
  /// What was skipped, and any order that was assumed. Empty if there is nothing to say.
  std::string remark;
};

/// By name where names are known, and otherwise all but an index. It never picks columns because
/// they would fit.
Selection select_columns(const Layout& layout, const TableOptions& options);

}  // namespace tercet::io
