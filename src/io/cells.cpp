#include "io/cells.h"

#include <algorithm>

#include "base/letters.h"
#include "base/require.h"

namespace tercet::io {
namespace {

/// Numbers are ASCII, so every other character may become a letter, which only a header can hold.
std::string narrow_utf16(std::string_view units, bool big_endian) {
  require(units.size() % 2 == 0, "it is cut short");
  std::string text;
  for (std::size_t at = 0; at < units.size(); at += 2) {
    const char low = units[big_endian ? at + 1 : at];
    const char high = units[big_endian ? at : at + 1];
    text += high == 0 && (low & 0x80) == 0 ? low : 'x';
  }
  return text;
}

/// The last line decides, because a header's names may hold any character. A comma is the last
/// choice, because beside the others it is a decimal mark.
char find_separator(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\n") + 1);
  const std::string_view line = trimmed(text.substr(text.rfind('\n') + 1));
  const auto holds = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  if (holds(";")) return ';';
  return holds("\t") && !holds(",\t") ? '\t' : ',';
}

class Splitter {
 public:
  Splitter(std::string_view text, char separator, std::size_t line)
      : text_(text), separator_(separator), line_(line) {}

  std::vector<Row> rows() {
    std::vector<Row> rows;
    while (!text_.empty()) {
      Row row{line_, {}};
      do row.cells.push_back(cell(row.cells.size() + 1));
      while (take(separator_));
      take('\n');
      ++line_;
      rows.push_back(std::move(row));
    }
    return rows;
  }

 private:
  bool take(char character) {
    const bool found = text_.starts_with(character);
    if (found) text_.remove_prefix(1);
    return found;
  }

  std::string_view take_until_separator() {
    const auto* end =
        std::ranges::find_if(text_, [&](char next) { return next == separator_ || next == '\n'; });
    const std::string_view part = text_.substr(0, end - text_.begin());
    text_.remove_prefix(part.size());
    return trimmed(part);
  }

  std::string_view cell(std::size_t column) {
    text_.remove_prefix(std::min(text_.find_first_not_of(' '), text_.size()));
    if (!take('"')) return take_until_separator();

    std::size_t end = text_.find('"');
    while (end != std::string_view::npos && text_.substr(end).starts_with("\"\"")) {
      end = text_.find('"', end + 2);
    }
    require(end != std::string_view::npos, "line {}, column {}: a quote is never closed", line_,
            column);
    const std::string_view contents = text_.substr(0, end);
    text_.remove_prefix(end + 1);
    line_ += std::ranges::count(contents, '\n');
    require(take_until_separator().empty(), "line {}, column {}: text follows the closing quote",
            line_, column);
    return trimmed(contents);
  }

  std::string_view text_;
  char separator_;
  std::size_t line_;
};

}  // namespace

std::string plain_text(std::string_view file) {
  if (file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff")) {
    const std::string narrow = narrow_utf16(file.substr(2), file[0] == '\xfe');
    return plain_text(narrow);
  }
  if (file.starts_with("\xef\xbb\xbf")) file.remove_prefix(3);
  require(file.find('\0') == std::string_view::npos, "it is not text; save it as CSV in UTF-8");
  std::string text;
  text.reserve(file.size());
  for (std::size_t at = 0; at < file.size(); ++at) {
    if (file.substr(at).starts_with("\r\n")) continue;
    text += file[at] == '\r' ? '\n' : file[at];
  }
  return text;
}

Cells split_cells(std::string_view text) {
  // Excel's way to name the separator.
  const bool named = text.size() >= 6 && text.starts_with("sep=") && text[5] == '\n';
  const char separator = named ? text[4] : find_separator(text);
  return {separator, Splitter(text.substr(named ? 6 : 0), separator, named ? 2 : 1).rows()};
}

}  // namespace tercet::io
