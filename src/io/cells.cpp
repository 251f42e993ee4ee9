#include "io/cells.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <tuple>

#include "base/require.h"
#include "base/text.h"
#include "io/spelling.h"

namespace tercet::io {
namespace {

/// A comma is the last choice, because beside the others it is a decimal mark.
constexpr std::string_view separators = ";\t,";

std::string from_utf16(std::string_view file) {
  std::string text(file.size() / 2 * 3, '\0');
  char *from = const_cast<char*>(file.data()), *to = text.data();
  std::size_t unread = file.size(), room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  require(reinterpret_cast<std::intptr_t>(converter) != -1,
          "this system cannot read UTF-16; save it as CSV in UTF-8");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  require(unread == 0, "it is damaged or cut short");
  text.resize(text.size() - room);
  return text;
}

/// Removes the last line that is not blank, and gives it without the separators that are in quotes,
/// and without the quotes.
std::string take_last_line(std::string_view& text) {
  text = text.substr(0, text.find_last_not_of(" \t\n") + 1);
  std::string line;
  for (bool is_quoted = false; !text.empty() && (is_quoted || text.back() != '\n');
       text.remove_suffix(1)) {
    const char next = text.back();
    is_quoted ^= next == '"';
    if (next != '"' && !(is_quoted && (separators.find(next) != std::string::npos || next == '\n')))
      line += next;
  }
  return {line.rbegin(), line.rend()};
}

/// The last two lines decide, because a title may hold any character. So may a column of text, and
/// therefore the separator should also part a number from the rest of the last line.
char find_separator(std::string_view text) {
  const std::string last = take_last_line(text), before = take_last_line(text);
  char best = ',';
  int best_score = 0;
  for (const char separator : separators) {
    if (last.find(separator) == std::string::npos) continue;
    if (separator == '\t' && last.find(",\t") != std::string::npos) continue;
    const bool parts_number = std::ranges::any_of(split_at(separator, last)[0].cells, is_number);
    const int score = 1 + (parts_number ? 2 : 0) + (before.find(separator) != std::string::npos);
    if (score > best_score) std::tie(best, best_score) = std::pair(separator, score);
  }
  return best;
}

class Splitter {
 public:
  Splitter(std::string_view text, char separator, std::size_t line)
      : text_(text), separator_(separator), line_(line) {}

  std::vector<Row> rows() {
    std::vector<Row> rows;
    while (!text_.empty()) {
      Row row{line_, {}};
      row.starts_quoted = text_.starts_with('"');
      row.cells.push_back(cell(1));
      while (take(separator_)) {
        row.goes_on_quoted &= text_.starts_with('"');
        row.cells.push_back(cell(row.cells.size() + 1));
      }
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
  if (file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff"))
    return plain_text(from_utf16(file));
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

std::vector<Row> split_at(char separator, std::string_view text, std::size_t first_line) {
  return Splitter(text, separator, first_line).rows();
}

Cells split_cells(std::string_view text) {
  // Excel's way to name the separator.
  const bool named = text.size() >= 6 && text.starts_with("sep=") && text[5] == '\n';
  const char separator = named ? text[4] : find_separator(text);
  return {separator, split_at(separator, text.substr(named ? 6 : 0), named ? 2 : 1)};
}

std::string text_of(std::string_view cell) {
  std::string text;
  for (std::size_t at = 0; at < cell.size(); at += cell.substr(at).starts_with("\"\"") ? 2 : 1)
    text += cell[at];
  return text;
}

std::string composed_text_of(std::string_view cell) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> composed(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(text_of(cell).c_str())), std::free);
  require(composed != nullptr, "is not UTF-8; save the file as CSV in UTF-8");
  return reinterpret_cast<const char*>(composed.get());
}

std::string cell_of(std::string_view text) {
  std::string cell =
      trimmed(text).find_first_of("=+-@\r\n") == 0 || text.starts_with('\t') ? "\"'" : "\"";
  for (const char next : text) cell.append(next == '"' ? 2 : 1, next);
  return cell + '"';
}

}  // namespace tercet::io
