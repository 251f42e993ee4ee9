#include "io/array_files.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "base/files.h"
#include "base/require.h"
#include "base/shapes.h"
#include "io/csv.h"
#include "io/npy.h"

namespace tercet::io {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

bool is_table(const fs::path& path) {
  return extension_of(path) == ".csv" || extension_of(path) == ".tsv";
}

template <class Sizes>
Sizes without_ones(Sizes sizes) {
  std::erase(sizes, 1);
  return sizes;
}

/// `expected` with `count` elements, which settle at most one open size.
std::optional<Shape> with_count(Shape expected, std::int64_t count) {
  const auto open = std::ranges::find(expected, any_size);
  if (std::ranges::count(expected, any_size) > 1) return std::nullopt;
  if (open != expected.end()) {
    *open = 1;
    *open = count / std::max<std::int64_t>(element_count(expected), 1);
  }
  if (element_count(expected) != count) return std::nullopt;
  return expected;
}

/// Each line is one index of the first axis. A vector may also be one line, and a fixed shape
/// matches whatever it is without its axes of size 1.
std::optional<Shape> fit(const Shape& table, const Shape& expected) {
  if (without_ones(table) == without_ones(expected)) return expected;
  if (expected.empty()) return std::nullopt;
  if (expected.size() == 1 && table[0] == 1) return with_count(expected, table[1]);
  if (expected[0] != any_size && expected[0] != table[0]) return std::nullopt;
  std::optional<Shape> shape = with_count({expected.begin() + 1, expected.end()}, table[1]);
  if (shape) shape->insert(shape->begin(), table[0]);
  return shape;
}

std::string describe(const Shape& expected) {
  std::string text;
  for (const std::int64_t size : expected) {
    text += (text.empty() ? "" : ", ") + (size == any_size ? "any" : std::to_string(size));
  }
  return "[" + text + "]";
}

Array read_table(const fs::path& path, DType dtype, const std::optional<Shape>& expected) {
  const std::string contents = read_file(path, "table");
  try {
    const Array table = parse_table(contents, dtype);
    const std::optional<Shape> shape = expected ? fit(table.shape(), *expected) : table.shape();
    if (!shape) {
      refuse(
          "its rows and columns, {} by {}, do not make the shape {}; give a line for each index of "
          "the first axis, and no column of labels",
          table.shape()[0], table.shape()[1], describe(expected.value()));
    }
    return table.reshape(*shape);
  } catch (const Error& error) {
    refuse("cannot read the table {}: {}", path.string(), error.what());
  }
}

void require_format(const fs::path& path, const Dims& dims) {
  require(is_table(path) || extension_of(path) == ".npy",
          "cannot write {}: the name of an output must end in .npy, .csv or .tsv", path.string());
  require(!is_table(path) || without_ones(dims).size() <= 2,
          "cannot write {}: a table cannot hold the shape {}; use a .npy file", path.string(),
          to_string(dims));
}

}  // namespace

Array read_array(const fs::path& path, DType dtype, const Dims& dims) {
  if (!is_table(path)) return load_npy(path);
  Shape expected;
  for (const Dim& dim : dims) expected.push_back(dim.batched() ? any_size : dim.factor());
  return read_table(path, dtype, expected);
}

Array read_any_array(const fs::path& path) {
  if (!is_table(path)) return load_npy(path);
  const Array table = read_table(path, DType::float64, std::nullopt);
  return table.shape()[1] == 1 ? table.reshape({table.size()}) : table;
}

Shape read_shape(const fs::path& path, const Shape& expected) {
  return is_table(path) ? read_table(path, DType::float64, expected).shape() : read_npy_shape(path);
}

void require_output_file(const fs::path& path, const Dims& dims) {
  require_format(path, dims);
  require_writable(path);
}

std::string file_contents(const fs::path& path, const Array& array) {
  require_format(path, to_dims(array.shape()));
  if (!is_table(path)) return to_npy(array);
  const Shape sizes = without_ones(array.shape());
  const std::int64_t rows = sizes.empty() ? 1 : sizes.size() == 2 ? sizes[0] : array.shape()[0];
  return format_table(array, rows, extension_of(path) == ".tsv" ? '\t' : ',');
}

}  // namespace tercet::io
