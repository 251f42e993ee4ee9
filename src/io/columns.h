#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tercet/encoding.h"

// Which columns of a table an input takes. docs/files.md has the rules.

namespace tercet::io {

using Names = std::vector<std::string>;

/// What a reader knows of the columns that it wants.
struct Columns {
  /// The user's choice among the file's names, in the input's order. The file needs a header.
  Names chosen = {};
  /// What the model or plan calls them. A file with no header is taken to be in this order.
  Names recorded = {};
  /// With neither, an input of one column takes the one that has its own name, if there is one.
  std::string input = {};
  /// With neither, several named columns may be taken in the file's order. That is right where the
  /// file itself sets the order, and a guess where somebody else's model does.
  bool may_follow_file = false;
  /// Other inputs take these from the same file, so they are not reported as skipped.
  Names taken_elsewhere = {};
  /// The batch size of the reader's other inputs, or 0. It tells a first line of data from a
  /// header.
  std::int64_t rows_elsewhere = 0;
  /// How the user chooses, for messages.
  std::string option = "--columns";
  /// Of the input. With any, a cell may be missing. Texts need a header.
  Encoding encoding = Encoding::none;
};

/// From a line of CSV, which may be in brackets like a list in JSON. Refuses an empty name, and
/// one that is given twice.
Names parse_names(std::string_view line);

/// Starts the key of a plan's note whose text is such a line. An input's name follows.
inline const std::string columns_note = "columns of ";
/// Empty if a plan's `notes` have none for that input.
Names recorded_columns(const std::map<std::string, std::string>& notes, const std::string& input);

/// Names are alike whatever their case, and whether spaces, `_`, `-` or `.` part their words.
std::string normal_name(std::string_view name);

/// `"age", "bmi" and 7 more`, fit for a terminal.
std::string listed(const Names& names);

}  // namespace tercet::io
