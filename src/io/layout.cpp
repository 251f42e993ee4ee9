#include "io/layout.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/require.h"
#include "io/spelling.h"

namespace tercet::io {
namespace {

using Rows = std::vector<Row>;
using Line = std::span<const std::string_view>;

/// False for a lone "", which is how pandas writes a missing value in a single column.
bool is_empty(const Row& row) {
  return std::ranges::all_of(row.cells, &std::string_view::empty) &&
         !(row.starts_quoted && row.cells.size() == 1);
}

std::size_t filled_cells(const Row& row) {
  return row.cells.size() - std::ranges::count_if(row.cells, &std::string_view::empty);
}

bool starts_with_number(const Row& row) {
  const auto first = std::ranges::find_if_not(row.cells, &std::string_view::empty);
  return first != row.cells.end() && is_number(*first);
}

/// Cells such as "1st" or "10m" could each be a mistyped number, but not all of a row.
bool is_text(const Row& row) {
  return std::ranges::none_of(row.cells, is_number) &&
         (std::ranges::any_of(row.cells, is_name) ||
          (row.cells.size() > 1 && std::ranges::all_of(row.cells, has_letters)));
}

bool holds_names(const Row& row, const Names& names) {
  if (names.empty()) return false;
  std::set<std::string> own;
  for (const std::string_view cell : row.cells) own.insert(normal_name(text_of(cell)));
  return std::ranges::all_of(
      names, [&](const std::string& name) { return own.contains(normal_name(name)); });
}

/// pandas heads unnamed columns 0, 1, 2, and people head columns with years.
bool counts_columns(Line cells) {
  const std::optional<int> first = cells.empty() ? std::nullopt : parse_all<int>(cells[0]);
  if (!first || (*first != 0 && (*first < 1900 || *first > 2100 || cells.size() == 1)))
    return false;
  int next = *first;
  return std::ranges::all_of(cells,
                             [&](std::string_view cell) { return cell == std::to_string(next++); });
}

/// R leaves out the header's cell above its names of rows, which it quotes.
bool lacks_index_name(const Row& header, const Row& row) {
  return row.starts_quoted && !row.goes_on_quoted && header.cells.size() + 1 == row.cells.size() &&
         is_text(header);
}

/// Whether the commas are the decimal marks of one column, as in "Weight", "71,5", "80".
bool is_one_column(const Rows& rows, const TableOptions& options) {
  const auto is_one_number = [](const Row& row) {
    const Line cells = row.cells;
    if (cells.size() == 1) return cells[0].empty() || is_number(cells[0]);
    return cells.size() == 2 && !cells[0].empty() && cells[1].find_first_of(digits) == 0 &&
           cells[1].data() == cells[0].data() + cells[0].size() + 1 &&
           is_number({cells[0].data(), cells[0].size() + 1 + cells[1].size()});
  };
  const auto above = std::find_if_not(rows.rbegin(), rows.rend(), is_one_number);
  const auto is_split = [](const Row& row) { return row.cells.size() == 2; };
  if (options.decimal_mark == '.' || std::none_of(rows.rbegin(), above, is_split)) return false;
  if (options.decimal_mark == ',') return true;
  if (above == rows.rend() || above->cells.size() > 1 || options.has_header == false ||
      (!is_text(*above) && options.has_header != true)) {
    return false;
  }
  const std::int64_t height = std::count_if(rows.rbegin(), above, std::not_fn(is_empty));
  require(options.has_header || holds_names(*above, options.names()) ||
              (options.fits && !options.fits(height, 2)),
          "line {} could name one column with decimal commas, or be a title above two; add "
          ":decimal-comma or :decimal-point to the file's name",
          above->line);
  return true;
}

/// The row that has the wanted names, if it comes before the numbers.
std::optional<std::size_t> find_named_header(const Rows& rows, const TableOptions& options) {
  for (std::size_t i = 0; i < rows.size() && options.has_header != false; ++i) {
    if (holds_names(rows[i], options.names())) return i;
    if (starts_with_number(rows[i])) break;
  }
  return std::nullopt;
}

/// A title is text that is too narrow to be a header, or that an empty row parts from one.
std::size_t count_titles(const Rows& rows) {
  std::size_t first = 0;
  for (std::size_t i = 0; i + 2 < rows.size() && (is_empty(rows[i]) || is_text(rows[i])); ++i) {
    if (is_empty(rows[i]) && is_text(rows[i + 1])) first = i + 1;
  }
  const std::size_t width = filled_cells(rows.back());
  const auto is_title = [&](const Row& row) {
    return is_text(row) && width > 1 && filled_cells(row) < std::max<std::size_t>(width - 1, 2) &&
           !lacks_index_name(row, rows.back()) &&
           !(row.cells.size() == width && row.cells[0].empty());
  };
  const std::size_t start = first;
  while (is_empty(rows[first]) || is_title(rows[first])) ++first;
  // Above labelled rows with no header, a lone label may be a row whose numbers are missing.
  if (!is_name(rows.back().cells[0]) || is_text(rows[first])) return first;
  return std::find_if_not(rows.begin() + static_cast<std::ptrdiff_t>(start), rows.end(), is_empty) -
         rows.begin();
}

bool starts_with_header(const Rows& rows, const TableOptions& options) {
  const Line first = rows[0].cells;
  if (rows.size() > 1 && is_date(first[0]) && is_date(rows.back().cells[0])) return false;
  if (rows.size() == 1 || is_text(rows[0])) return is_text(rows[0]);
  if (first[0].empty() || (is_name(first[0]) && is_date(rows.back().cells[0])))
    return counts_columns(first.subspan(1));
  if (!counts_columns(first)) return false;

  // pandas writes all of a column's numbers with a mark, or none.
  const auto has_mark = [](const Row& row) {
    return is_empty(row) || row.cells[0].find_first_of(".,e") != std::string_view::npos;
  };
  const auto marks = std::count_if(rows.begin() + 1, rows.end(), has_mark);
  if (first.size() == 1 && marks > 0 && marks < std::ssize(rows) - 1) return false;
  const bool only_data_fits = options.fits && options.fits(std::ssize(rows), std::ssize(first)) &&
                              !options.fits(std::ssize(rows) - 1, std::ssize(first));
  require(only_data_fits || options.columns.rows_elsewhere == std::ssize(rows),
          "line {} could be a header that numbers the columns, or data; add :header or :no-header "
          "to the file's name",
          rows[0].line);
  return false;
}

/// Removes a separator that ends every line, and finds empty columns left of a header.
void trim_columns(Layout& layout) {
  const auto ends_empty = [](const Row& row) {
    return row.cells.size() > 1 && row.cells.back().empty();
  };
  const auto needs_last = [&] {
    return layout.header && layout.header->cells.size() >= layout.rows[0].cells.size() &&
           !ends_empty(*layout.header);
  };
  while (std::ranges::all_of(layout.rows, ends_empty) && !needs_last()) {
    for (Row& row : layout.rows) row.cells.pop_back();
  }
  if (!layout.header) return;
  Row& header = *layout.header;
  while (header.cells.size() > layout.rows[0].cells.size() && ends_empty(header))
    header.cells.pop_back();
  if (lacks_index_name(header, layout.rows[0])) header.cells.emplace(header.cells.begin());
  const auto is_margin = [&](const Row& row) {
    return layout.first_column + 1 < row.cells.size() && row.cells[layout.first_column].empty();
  };
  while (is_margin(header) && std::ranges::all_of(layout.rows, is_margin)) ++layout.first_column;
}

}  // namespace

Layout find_layout(std::string_view text, const TableOptions& options) {
  auto [separator, rows] = split_cells(text);
  if (separator == ',' && is_one_column(rows, options)) {
    separator = '\0';  // which no text holds
    rows = split_at(separator, text);
  }
  std::set<std::size_t> skipped;
  for (const Row& row : rows) {
    if (is_empty(row) && row.cells.size() > 1) skipped.insert(row.line);
  }
  while (!rows.empty() && is_empty(rows.back())) rows.pop_back();
  require(!rows.empty(), "it is empty");

  const std::optional<std::size_t> named = find_named_header(rows, options);
  const auto titles = std::span(rows).first(named ? *named : count_titles(rows));
  for (const Row& row : titles) {
    if (!is_empty(row)) skipped.insert(row.line);
  }
  rows.erase(rows.begin(), rows.begin() + std::ssize(titles));
  // Inside a single column, a blank line is a missing value, and stays.
  if (rows.back().cells.size() > 1) std::erase_if(rows, is_empty);

  Layout layout{separator, {}, {}, 0, {skipped.begin(), skipped.end()}};
  if (named || (options.has_header ? *options.has_header : starts_with_header(rows, options))) {
    layout.header = rows.front();
    rows.erase(rows.begin());
    require(!rows.empty(), "it has a header and no numbers");
  }
  layout.rows = std::move(rows);
  trim_columns(layout);
  const Row& first = layout.header ? *layout.header : layout.rows.front();
  for (const Row& row : layout.rows) {
    require(row.cells.size() == first.cells.size(),
            "lines {} and {} have {} and {} cells; every line needs the same number, so remove any "
            "note",
            first.line, row.line, first.cells.size(), row.cells.size());
  }
  return layout;
}

}  // namespace tercet::io
