#include "io/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/require.h"
#include "base/text.h"
#include "io/cells.h"

namespace tercet::io {

Names parse_names(std::string_view line) {
  line = trimmed(line);
  if (line.starts_with("[\"") && line.ends_with("\"]")) line = line.substr(1, line.size() - 2);
  const std::vector<Row> rows = split_at(',', line);
  require(rows.size() == 1, "give the names of the columns on one line, with commas between them");
  Names names;
  std::set<std::string> seen;
  for (const std::string_view cell : rows[0].cells) {
    require(!cell.empty(), "column {} has no name", names.size() + 1);
    names.push_back(text_of(cell));
    require(seen.insert(names.back()).second, "the column {} is named twice",
            listed({names.back()}));
  }
  return names;
}

Names recorded_columns(const std::map<std::string, std::string>& notes, const std::string& input) {
  const auto note = notes.find(columns_note + input);
  try {
    return note == notes.end() ? Names() : parse_names(note->second);
  } catch (const Error& error) {
    refuse("the recorded columns of {} are not valid: {}", listed({input}), error.what());
  }
}

std::string normal_name(std::string_view name) {
  std::string text = lower_case(name);
  std::ranges::replace_if(
      text, [](char next) { return next == '_' || next == '-' || next == '.'; }, ' ');
  return text;
}

std::string listed(const Names& names) {
  constexpr std::size_t most = 12, longest = 64;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i)
    text += fmt::format("{}{:?}", i == 0 ? "" : ", ", names[i].substr(0, longest));
  return names.size() > most ? fmt::format("{} and {} more", text, names.size() - most) : text;
}

}  // namespace tercet::io
