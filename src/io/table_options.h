#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "io/columns.h"

namespace tercet::io {

/// All that is known of a table apart from its text.
struct TableOptions {
  Columns columns = {};
  /// Whether that many rows and columns make the input's shape. Empty if none is declared.
  std::function<bool(std::int64_t, std::int64_t)> fits = {};

  // What the user may add to the file's name, to settle what its text leaves open.
  std::optional<bool> has_header = {};
  std::optional<char> decimal_mark = {};
  bool is_in_order = false;

  /// Takes words such as "header:decimal-comma".
  void add_suffixes(std::string_view words);

  /// Those to look for in a header.
  const Names& names() const { return columns.chosen.empty() ? columns.recorded : columns.chosen; }
};

}  // namespace tercet::io
