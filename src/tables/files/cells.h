#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/cells.h"
#include "io/dates.h"
#include "tercet/schema.h"

namespace tercet::tables {

/// What the user may add to a file's name, to settle what its text leaves open.
struct Spelling {
  std::optional<char> decimal_mark = {};
  std::optional<io::DateOrder> date_order = {};
  /// Whether NA and the like are missing in a column of text.
  std::optional<bool> is_na_missing = {};
  std::optional<bool> has_header = {};
  std::string sheet = {};

  /// Takes one such as "day-first".
  void add(std::string_view word);
};

/// `cell` must point into a text, past its start.
bool is_quoted(std::string_view cell);

/// The cells at `place` in each of `rows`. `spelling` must have its decimal mark.
ClearColumn parse_column(const std::vector<io::Row>& rows, std::size_t place, const Field& field,
                         const Spelling& spelling);

}  // namespace tercet::tables
