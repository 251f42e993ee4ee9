#include "io/headings.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "base/letters.h"
#include "base/require.h"
#include "io/spelling.h"

namespace tercet::io {
namespace {

using Rows = std::vector<Row>;

bool is_empty(const Row& row) { return std::ranges::all_of(row.cells, &std::string_view::empty); }

bool is_text(const Row& row) {
  return std::ranges::none_of(row.cells, is_number) && std::ranges::any_of(row.cells, is_name);
}

/// Up to its last cell that is not empty.
std::size_t filled_width(const Row& row) {
  return row.cells.rend() - std::find_if_not(row.cells.rbegin(), row.cells.rend(),
                                             [](std::string_view cell) { return cell.empty(); });
}

/// A title is too narrow to be a header, even one that lacks the name of an ID column. Above a
/// single column, only the blank line after it shows what it is.
void remove_titles(Rows& rows) {
  const std::size_t width = filled_width(rows.back());
  const auto is_title = [&](Rows::iterator row) {
    if (!is_text(*row) || !is_name(row->cells[0]) || row + 1 == rows.end()) return false;
    if (is_empty(row[1]) && row + 2 != rows.end() && is_text(row[2])) return true;
    return width > 1 && filled_width(*row) < std::max<std::size_t>(width - 1, 2);
  };
  auto first = rows.begin();
  while (is_empty(*first) || is_title(first)) ++first;
  // Above labelled rows with no header, a lone name may be a row whose numbers are missing.
  const bool may_be_data = is_name(rows.back().cells[0]) && !is_text(*first);
  rows.erase(rows.begin(), may_be_data ? std::ranges::find_if_not(rows, is_empty) : first);
}

/// Removes titles, empty rows around the table and blank lines inside it, and a separator that ends
/// every line. In a single column a blank line is a missing value, so there it stays, to be
/// refused.
void remove_margins(Rows& rows) {
  while (!rows.empty() && is_empty(rows.back())) rows.pop_back();
  require(!rows.empty(), "it is empty");
  remove_titles(rows);
  if (rows.back().cells.size() > 1)
    std::erase_if(rows, [](const Row& row) { return row.cells.size() == 1 && is_empty(row); });
  const auto ends_empty = [](const Row& row) {
    return row.cells.size() > 1 && row.cells.back().empty();
  };
  while (std::ranges::all_of(rows, ends_empty)) {
    for (Row& row : rows) row.cells.pop_back();
  }
}

bool count_from_zero(std::span<const std::string_view> cells) {
  std::size_t next = 0;
  return std::ranges::all_of(cells,
                             [&](std::string_view cell) { return cell == std::to_string(next++); });
}

std::vector<std::string_view> first_column(std::span<const Row> rows) {
  std::vector<std::string_view> cells;
  cells.reserve(rows.size());
  for (const Row& row : rows) cells.push_back(row.cells[0]);
  return cells;
}

bool has_header(const Rows& rows) {
  const std::span<const std::string_view> first = rows.front().cells;
  // pandas heads unnamed columns 0, 1, 2, and leaves the name of its index empty.
  if (first[0].empty() && rows.size() > 1 && count_from_zero(first.subspan(1)) &&
      count_from_zero(first_column(std::span(rows).subspan(1)))) {
    return true;
  }
  bool has_fractions = false;
  for_each_cell(rows, [&](std::string_view cell, std::size_t, std::size_t) {
    has_fractions |= cell.find_first_of(".,") != std::string_view::npos;
  });
  require(!(first.size() >= 3 && count_from_zero(first) && has_fractions),
          "line {} could be a header of column numbers, or data; remove it, or put a header of "
          "names above it",
          rows.front().line);
  return is_text(rows.front());
}

bool names_ids(std::string_view name) {
  constexpr std::array<std::string_view, 8> usual{"id",  "index", "#",   "no",
                                                  "no.", "nr",    "row", "unnamed: 0"};
  const std::string text = lower_case(name);
  return std::ranges::count(usual, text) > 0 || text.ends_with("_id") || text.ends_with(" id") ||
         name.ends_with("Id") || name.ends_with("ID");
}

/// Numbers count as IDs only if the header says so, and the table fits only without them.
std::optional<std::size_t> find_ids(const Rows& rows, const std::optional<Row>& header,
                                    const Fits& fits) {
  const std::int64_t height = std::ssize(rows), width = std::ssize(rows[0].cells);
  if (width == 1) return std::nullopt;
  if (header && header->cells[0].empty()) return 0;
  const std::vector<std::string_view> labels = first_column(rows);
  const bool is_one_too_many = fits && !fits({height, width}) && fits({height, width - 1});
  if (std::ranges::none_of(labels, is_number) && std::ranges::any_of(labels, is_name) &&
      std::set(labels.begin(), labels.end()).size() == labels.size() &&
      (is_one_too_many || (header && names_ids(header->cells[0])))) {
    return 0;
  }
  if (!header || !is_one_too_many || std::ranges::count_if(header->cells, names_ids) != 1)
    return std::nullopt;
  return std::ranges::find_if(header->cells, names_ids) - header->cells.begin();
}

/// A line of totals would pass for a row once its label is left out.
void require_no_totals(const Row& last, std::size_t ids) {
  const std::string label = lower_case(last.cells[ids]);
  require(label.find("total") == std::string::npos && label != "sum" && label != "mean" &&
              label != "average",
          "line {} looks like a line of totals; remove it, or give it another label", last.line);
}

/// IDs would stand in for a column that is missing.
void require_no_ids(const Row& header) {
  for (std::size_t column = 0; column < header.cells.size(); ++column) {
    const std::string name = lower_case(header.cells[column]);
    require(
        name != "id" && name != "#" && name != "unnamed: 0",
        "line {} says that column {} has IDs, but the table fits only with them; add the column "
        "that is missing, or rename this one if it is data",
        header.line, column + 1);
  }
}

}  // namespace

void remove_headings(std::vector<Row>& rows, const Fits& fits) {
  remove_margins(rows);
  const Row first = rows.front();
  for (const Row& row : rows) {
    require(row.cells.size() == first.cells.size(),
            "lines {} and {} have {} and {} cells; every line needs the same number, so remove any "
            "note",
            first.line, row.line, first.cells.size(), row.cells.size());
  }
  std::optional<Row> header;
  if (has_header(rows)) {
    const auto unnamed = std::find(first.cells.begin() + 1, first.cells.end(), "");
    require(unnamed == first.cells.end(),
            "line {} has no name for column {}; name every column or none", first.line,
            unnamed - first.cells.begin() + 1);
    header = first;
    rows.erase(rows.begin());
    require(!rows.empty(), "it has a header and no numbers");
  }
  const std::optional<std::size_t> ids = find_ids(rows, header, fits);
  if (ids) require_no_totals(rows.back(), *ids);
  if (!ids && header && fits && fits({std::ssize(rows), std::ssize(first.cells)}))
    require_no_ids(*header);
  for (Row& row : rows) row.id_column = ids;
}

}  // namespace tercet::io
