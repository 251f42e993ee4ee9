#include "io/other_formats.h"

#include <array>

#include "base/require.h"

namespace tercet::io {
namespace {

struct Format {
  /// How it starts, and what it holds somewhere.
  std::string_view magic, mark;
  std::string_view verdict;
};

constexpr std::array<Format, 7> formats{{
    {"PK\3\4", "xl/", "an Excel workbook; save its sheet as CSV"},
    {"PK\3\4", "opendocument.spreadsheet", "an OpenDocument spreadsheet; save its sheet as CSV"},
    {"PK\3\4", "", "a zip archive; if NumPy wrote it, name it .npz, and otherwise unpack it"},
    {"\xd0\xcf\x11\xe0", "", "an old Excel workbook or the like; save its sheet as CSV"},
    {"PAR1\x15", "", "a Parquet file; save it as CSV, as with pandas' read_parquet and to_csv"},
    {{"ARROW1\0", 7},
     "",
     "a Feather file; save it as CSV, as with pandas' read_feather and to_csv"},
    {"\x1f\x8b", "", "compressed with gzip; unpack it"},
}};

}  // namespace

void refuse_other_formats(std::string_view start) {
  for (const auto& [magic, mark, verdict] : formats) {
    require(!start.starts_with(magic) || start.substr(0, 4096).find(mark) == std::string_view::npos,
            "it is {}", verdict);
  }
}

}  // namespace tercet::io
