#include "tables/files/writing.h"

#include "base/require.h"
#include "io/cells.h"
#include "tables/types.h"
#include "tercet/encoding.h"

namespace tercet {
namespace tables {
namespace {

std::string spelled_whole(std::int64_t number, const ColumnType& type) {
  switch (type.kind) {
    case Kind::boolean:
      return number != 0 ? "true" : "false";
    case Kind::date:
      return io::format_date(number);
    case Kind::time:
      return io::format_time(number);
    case Kind::duration:
      return io::format_duration(number);
    case Kind::category:
      require(number >= 0 && number < std::ssize(type.categories), "a value is outside its type");
      return type.categories[number];
    default:
      std::string text = fmt::format("{:+0{}}", number, type.scale + 2);
      if (type.scale > 0) text.insert(text.size() - type.scale, ".");
      return text.substr(number < 0 ? 0 : 1);
  }
}

}  // namespace

std::vector<std::string> spelled(const ClearColumn& column) {
  const ColumnType& type = column.field.type;
  const std::vector<bool> is_present = column.is_present.to_vector<bool>();
  std::vector<std::string> texts;
  if (type.kind == Kind::text) {
    texts = texts_in(column.values);
  } else if (type.kind == Kind::real) {
    for (const double number : column.values.to_vector<double>())
      texts.push_back(fmt::format("{}", number));
  } else {
    for (const std::int64_t number : column.values.to_vector<std::int64_t>())
      texts.push_back(is_present.at(texts.size()) ? spelled_whole(number, type) : "");
  }
  for (std::size_t row = 0; row < texts.size(); ++row) {
    if (!is_present.at(row)) texts[row].clear();
  }
  return texts;
}

}  // namespace tables

std::string to_csv(const ClearTable& table, char separator) {
  std::vector<std::string> lines(table.empty() ? 1 : table[0].is_present.size() + 1);
  for (const ClearColumn& column : table) {
    const std::string before = &column == table.data() ? "" : std::string(1, separator);
    lines[0] += before + io::cell_of(column.field.name);
    const bool is_text = column.field.type.kind >= ColumnType::Kind::text;
    for (std::size_t line = 1; const std::string& text : tables::spelled(column))
      lines.at(line++) += before + (is_text && !text.empty() ? io::cell_of(text) : text);
  }
  std::string file;
  for (const std::string& line : lines) file += (line.empty() ? "\"\"" : line) + '\n';
  return file;
}

}  // namespace tercet
