#include "io/array_files.h"

#include <algorithm>
#include <optional>

#include "base/files.h"
#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "io/cells.h"
#include "io/csv.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/pictures.h"
#include "io/pixels.h"

namespace tercet::io {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

enum class Kind { npy, npz, table, picture };

Kind kind_of(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".csv" || extension == ".tsv") return Kind::table;
  if (extension == ".png" || extension == ".jpg" || extension == ".jpeg") return Kind::picture;
  return extension == ".npz" ? Kind::npz : Kind::npy;
}

bool is_table(const fs::path& path) { return kind_of(path) == Kind::table; }

/// An input's name, taken apart.
struct Source {
  explicit Source(const fs::path& name) : path(name), kind(kind_of(name)) {
    std::error_code ignored;
    if (fs::exists(name, ignored)) return;
    // A folder's name may hold colons, and so may a choice. The file that exists settles it.
    const std::string& text = name.native();
    for (std::size_t colon = text.find(':'); colon != std::string::npos;
         colon = text.find(':', colon + 1)) {
      const fs::path before = text.substr(0, colon);
      if (kind_of(before) == Kind::npy || fs::is_directory(before, ignored)) continue;
      path = before;
      kind = kind_of(before);
      choice = text.substr(colon + 1);
      if (fs::exists(before, ignored)) return;
    }
  }

  /// `parse` gets the file's contents, and its refusal the file's name.
  template <class Parse>
  auto read(std::string_view what, const Parse& parse) const {
    const std::string contents = read_file(path, what);
    try {
      return parse(contents);
    } catch (const Error& error) {
      refuse("cannot read the {} {}: {}", what, path.string(), error.what());
    } catch (const std::bad_alloc&) {
      refuse("cannot read the {} {}: its numbers do not fit in memory; give a smaller one", what,
             path.string());
    }
  }

  fs::path path;
  Kind kind;
  std::string choice;
};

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

/// With nothing `expected`, it is [rows, columns].
Loaded read_table(const Source& source, DType dtype, const std::optional<Shape>& expected,
                  const Columns& columns) {
  Loaded table = source.read("table", [&](std::string_view file) {
    TableOptions options{columns};
    options.add_suffixes(source.choice);
    if (columns.encoding == Encoding::text && options.names().empty() && !options.has_header)
      options.columns.chosen = {columns.input};
    if (!expected) return parse_table(file, dtype, options);
    options.fits = [&](std::int64_t height, std::int64_t width) {
      return fit({height, width}, *expected).has_value();
    };
    Loaded loaded = parse_table(file, dtype, options);
    const Shape size = loaded.values.shape();
    std::optional<Shape> shape = fit({size[0], size[1]}, *expected);
    require(shape.has_value(),
            "its rows and columns, {} by {}, do not make the shape {}; give a line for each index "
            "of the first axis, and {}",
            size[0], size[1], describe(*expected),
            loaded.columns.empty() ? "no other columns, or a header to choose them from"
                                   : fmt::format("choose the columns with {}; now they are {}",
                                                 columns.option, listed(loaded.columns)));
    if (columns.encoding == Encoding::text) shape->push_back(size.back());
    loaded.values = loaded.values.reshape(*shape);
    return loaded;
  });
  if (!table.remark.empty()) table.remark = source.path.string() + ": " + table.remark;
  return table;
}

Pixels pixels_for(std::string_view contents, const Shape& expected) {
  return decode_picture(contents, [&](std::int64_t height, std::int64_t width) {
    require_size(height, width, expected);
  });
}

Loaded read_as(const Source& source, DType dtype, const Shape& expected, const Columns& columns) {
  if (source.kind == Kind::table) return read_table(source, dtype, expected, columns);
  require(columns.chosen.empty(), "{} is not a table, so {} cannot choose from it",
          source.path.string(), columns.option);
  if (source.kind == Kind::npy) return {load_npy(source.path)};
  if (source.kind == Kind::npz) {
    return {source.read("archive",
                        [&](std::string_view file) { return parse_npz(file, source.choice); })};
  }
  return {source.read("picture", [&](std::string_view file) {
    return as_input(pixels_for(file, expected), expected, dtype, lower_case(source.choice));
  })};
}

void require_format(const fs::path& path, const Dims& dims) {
  require(is_table(path) || extension_of(path) == ".npy",
          "cannot write {}: the name of an output must end in .npy, .csv or .tsv", path.string());
  require(!is_table(path) || without_ones(dims).size() <= 2,
          "cannot write {}: a table cannot hold the shape {}; use a .npy file", path.string(),
          to_string(dims));
}

}  // namespace

std::string describe(const Shape& expected) {
  std::string text;
  for (const std::int64_t size : expected) {
    text += (text.empty() ? "" : ", ") + (size == any_size ? "any" : std::to_string(size));
  }
  return "[" + text + "]";
}

Loaded read_input(const fs::path& path, DType dtype, const Dims& dims, const Columns& columns) {
  Shape expected;
  for (const Dim& dim : dims) expected.push_back(dim.batched() ? any_size : dim.factor());
  return read_as(Source(path), dtype, expected, columns);
}

Loaded read_data(const fs::path& path, const Columns& columns) {
  const Source source(path);
  require(source.kind != Kind::picture,
          "{} is a picture, and nothing says which shape it should have; give a .npy file",
          path.string());
  if (source.kind != Kind::table) return read_as(source, DType::float64, {}, columns);
  Loaded table = read_table(source, DType::float64, std::nullopt, columns);
  if (table.values.shape()[1] == 1) table.values = table.values.reshape({table.values.size()});
  return table;
}

Shape read_shape(const fs::path& path, const Shape& expected, const Columns& columns) {
  const Source source(path);
  if (columns.encoding == Encoding::text) {
    const Array texts = read_as(source, DType::uint8, expected, columns).values;
    texts_in(texts);  // or refuse them
    return {texts.shape().begin(), texts.shape().end() - 1};
  }
  if (source.kind == Kind::npy) return read_npy_shape(path);
  if (source.kind == Kind::table)
    return read_table(source, DType::float64, expected, columns).values.shape();
  if (source.kind == Kind::npz) {
    return source.read("archive",
                       [&](std::string_view file) { return parse_npz_shape(file, source.choice); });
  }
  return source.read("picture", [&](std::string_view file) {
    return arrange_pixels(pixels_for(file, expected).samples, expected).shape();
  });
}

fs::path file_of(const fs::path& name) { return Source(name).path; }

bool names_table(const fs::path& name) { return Source(name).kind == Kind::table; }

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

std::string file_of_texts(const fs::path& path, const Array& bytes) {
  const Shape shape(bytes.shape().begin(), bytes.shape().end() - 1);
  require_format(path, to_dims(shape));
  if (!is_table(path)) return texts_to_npy(bytes);
  const std::int64_t width = shape.empty() ? 1 : element_count({shape.begin() + 1, shape.end()});
  const char separator = extension_of(path) == ".tsv" ? '\t' : ',';
  std::string file;
  for (std::int64_t count = 0; const std::string& text : texts_in(bytes))
    file += cell_of(text) + (++count % width == 0 ? '\n' : separator);
  return file;
}

}  // namespace tercet::io
