#include "tables/files/reading.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/files.h"
#include "base/require.h"
#include "base/text.h"
#include "io/columns.h"
#include "io/other_formats.h"
#include "io/spelling.h"
#include "io/through_pandas.h"
#include "tables/files/cells.h"
#include "tables/types.h"
#include "tercet/encoding.h"

namespace tercet {
namespace tables {
namespace {

namespace fs = std::filesystem;
using Rows = std::vector<io::Row>;

constexpr std::size_t most_title_lines = 64;
constexpr char no_separator = '\0';

struct Header {
  char separator = no_separator;
  io::Row row = {0, {}};
  /// Of each field that it has.
  std::vector<std::size_t> places = {};
  io::Names lacking = {};
  /// The text below it.
  std::string_view rest = {};
};

Header header_in(std::string_view line, std::size_t number, char separator,
                 const std::vector<Field>& fields) {
  Header header{separator};
  try {
    header.row = io::split_at(separator, line, number).at(0);
  } catch (const Error&) {
    return header;  // its quotes do not suit that separator
  }
  io::Names names, normal;
  for (const std::string_view cell : header.row.cells)
    normal.push_back(io::normal_name(names.emplace_back(io::text_of(cell))));
  for (const Field& field : fields) {
    const bool is_exact = std::ranges::count(names, field.name) > 0;
    const io::Names& among = is_exact ? names : normal;
    const std::string name = is_exact ? field.name : io::normal_name(field.name);
    const auto count = std::ranges::count(among, name);
    require(count <= 1, "line {} has {} columns called {}; rename all but one", number, count,
            io::listed({field.name}));
    if (count == 0) header.lacking.push_back(field.name);
    if (count == 1) header.places.push_back(std::ranges::find(among, name) - among.begin());
  }
  return header;
}

/// The first line that has all the names. `text` starts with line 0.
Header find_header(std::string_view text, const std::vector<Field>& fields) {
  Header best;
  for (std::size_t number = 0; number <= most_title_lines && !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.empty()) continue;
    for (const char separator : {no_separator, ',', ';', '\t', '|'}) {
      Header header = header_in(line, number, separator, fields);
      header.rest = text;
      if (header.places.size() > best.places.size()) best = header;
    }
    if (best.places.size() == fields.size()) return best;
  }
  require(!best.places.empty(), "none of its first {} lines has the column {}; give it a header",
          most_title_lines, io::listed({fields[0].name}));
  refuse("its header, in line {}, lacks the column(s) {}", best.row.line, io::listed(best.lacking));
}

void require_no_totals(const io::Row& last) {
  constexpr std::array<std::string_view, 5> labels{"total", "totals", "total:", "grand total",
                                                   "sum"};
  const auto first = std::ranges::find_if_not(last.cells, &std::string_view::empty);
  require(first == last.cells.end() || std::ranges::count(labels, lower_case(*first)) == 0,
          "line {} looks like a row of totals; remove it or, if it is data, move it up", last.line);
}

/// Without empty rows, and repeats of the header. In one column, "" is a missing value.
Rows rows_below(const Header& header) {
  Rows rows = io::split_at(header.separator, header.rest, header.row.line + 1);
  const std::size_t width = header.row.cells.size();
  std::erase_if(rows, [&](const io::Row& row) {
    return (width > 1 && row.cells == header.row.cells) ||
           (std::ranges::all_of(row.cells, &std::string_view::empty) &&
            !(row.starts_quoted && width == 1));
  });
  const auto used = [](const io::Row& row) {
    return static_cast<std::size_t>(row.cells.rend() -
                                    std::find_if_not(row.cells.rbegin(), row.cells.rend(),
                                                     std::mem_fn(&std::string_view::empty)));
  };
  for (io::Row& row : rows) {
    require(row.cells.size() >= used(header.row) && used(row) <= used(header.row),
            "lines {} and {} have {} and {} cells; every line needs the same number, so remove any "
            "note",
            header.row.line, row.line, used(header.row), row.cells.size());
    row.cells.resize(width);
  }
  if (!rows.empty() && width > 1) require_no_totals(rows.back());
  return rows;
}

ClearTable parse_rows(const Header& header, const std::vector<Field>& fields, Spelling spelling) {
  const Rows rows = rows_below(header);
  io::DecimalMark mark(header.separator);
  for (std::size_t i = 0; i < fields.size() && !spelling.decimal_mark; ++i) {
    if (!is_number(fields[i].type)) continue;
    for (const io::Row& row : rows)
      mark.add(row.cells[header.places[i]], row.line, header.places[i] + 1);
  }
  if (!spelling.decimal_mark) spelling.decimal_mark = mark.find();
  ClearTable table;
  for (const Field& field : fields)
    table.push_back(parse_column(rows, header.places[table.size()], field, spelling));
  return table;
}

/// A list in a .txt file has no header. Elsewhere the first line is one, if it looks like a name.
Header header_of_one_column(std::string_view text, const fs::path& path, const Spelling& spelling) {
  const std::size_t start = std::min(text.find_first_not_of(" \t\n"), text.size());
  const std::string_view first = text.substr(start, text.find('\n', start) - start);
  require(first.find_first_of(",;\t") == std::string_view::npos,
          "it has several columns; choose one with --column");
  const std::string extension = lower_case(path.extension().string());
  const bool is_list = extension == ".txt" || extension.empty();
  require(
      spelling.has_header || is_list ||
          first.find_first_of("0123456789@") == std::string_view::npos,
      "its first line could be a header, or an identifier; add :header or :no-header to its name");
  const std::size_t end = spelling.has_header.value_or(!is_list) ? start + first.size() : 0;
  const auto line = static_cast<std::size_t>(std::ranges::count(text.substr(0, end), '\n'));
  return {
      no_separator, {line, {"identifier"}}, {0}, {}, text.substr(std::min(end + 1, text.size()))};
}

/// `parse` gets the file as text after an empty line, so that every cell has a character before it.
template <class Parse>
ClearTable read_with(const fs::path& name, const Parse& parse) {
  const fs::path path = table_file_of(name);
  const std::string file = read_file(path, "table");
  try {
    Spelling spelling;
    const std::string words =
        name.native().substr(std::min(path.native().size() + 1, name.native().size()));
    for (const io::Row& row : io::split_at(':', words)) {
      for (const std::string_view word : row.cells) spelling.add(word);
    }
    if (!io::needs_pandas(path)) io::refuse_other_formats(file);
    return parse(
        '\n' + io::plain_text(io::needs_pandas(path) ? io::csv_from_pandas(path, spelling.sheet)
                                                     : file),
        spelling);
  } catch (const Error& error) {
    refuse("cannot read the table {}: {}", path.string(), error.what());
  }
}

}  // namespace

fs::path table_file_of(const fs::path& name) {
  std::error_code ignored;
  const std::string& text = name.native();
  for (std::size_t end = text.size(); end != std::string::npos && end > 0;
       end = text.rfind(':', end - 1)) {
    if (fs::exists(text.substr(0, end), ignored)) return text.substr(0, end);
  }
  return name;
}

std::vector<std::string> read_identifiers(const fs::path& name, const std::string& column) {
  const std::vector<Field> fields{
      {column.empty() ? "identifier" : column, {.kind = Kind::text, .length = longest_text}}};
  const ClearTable table = read_with(name, [&](const std::string& text, const Spelling& spelling) {
    return parse_rows(column.empty() ? header_of_one_column(text, table_file_of(name), spelling)
                                     : find_header(text, fields),
                      fields, spelling);
  });
  std::vector<std::string> identifiers = texts_in(table[0].values);
  std::erase(identifiers, "");
  return identifiers;
}

}  // namespace tables

ClearTable read_table(const std::filesystem::path& path, const std::vector<Field>& fields) {
  require(!fields.empty(), "a table needs a column");
  return tables::read_with(path, [&](const std::string& text, const tables::Spelling& spelling) {
    require(spelling.has_header != false, "its columns are found by name, so it needs a header");
    return tables::parse_rows(tables::find_header(text, fields), fields, spelling);
  });
}

}  // namespace tercet
