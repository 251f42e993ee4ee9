#include "io/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <fstream>
#include <numeric>
#include <string_view>

#include "base/dtype.h"
#include "base/files.h"
#include "base/gather.h"
#include "base/require.h"
#include "base/shapes.h"
#include "io/other_formats.h"

namespace tercet::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t longest_header = 65536;
constexpr std::size_t block_size = 1 << 20;
constexpr std::size_t most_axes = 64;

// In the order of DType.
constexpr std::array<std::string_view, 12> type_codes{"b1", "i1", "i2", "i4", "i8", "u1",
                                                      "u2", "u4", "u8", "f2", "f4", "f8"};

struct Header {
  DType dtype = DType::float32;
  bool big_endian = false;
  bool column_major = false;
  Shape shape;
  std::size_t data_start = 0;
};

/// Reads the Python dictionary at the start of a file. Its errors quote nothing from the file.
class DictionaryParser {
 public:
  explicit DictionaryParser(std::string_view text) : text_(text) {}

  Header parse() {
    Header header;
    std::vector<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      keys.push_back(quoted());
      expect(":");
      if (keys.back() == "descr") {
        read_type(header);
      } else if (keys.back() == "shape") {
        header.shape = tuple();
      } else {
        header.column_major = accept("True");
        if (!header.column_major) expect("False");
      }
      accept(",");
    }
    std::ranges::sort(keys);
    check(keys == std::vector<std::string_view>{"descr", "fortran_order", "shape"});
    return header;
  }

 private:
  static void check(bool condition) { require(condition, "its header is damaged"); }

  bool accept(std::string_view token) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
    const bool found = text_.starts_with(token);
    if (found) text_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) { check(accept(token)); }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::size_t end = text_.find(quote);
    check(end != std::string_view::npos);
    const std::string_view contents = text_.substr(0, end);
    text_.remove_prefix(end + 1);
    return contents;
  }

  void read_type(Header& header) {
    require(!accept("["), "it holds records; save a plain array of numbers");
    std::string_view code = quoted();
    header.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    const auto* found = std::ranges::find(type_codes, code);
    require(found != type_codes.end(),
            "its elements are not booleans, integers or floats of up to 64 bits; convert them, as "
            "with array.astype(\"float64\")");
    header.dtype = static_cast<DType>(found - type_codes.begin());
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), size);
      check(error == std::errc() && size >= 0);
      require(shape.size() < most_axes, "it has more than {} axes; reshape it", most_axes);
      text_.remove_prefix(end - text_.data());
      shape.push_back(size);
      accept("L");  // as Python 2 wrote it
      accept(",");
    }
    return shape;
  }

  std::string_view text_;
};

Header parse_header(std::string_view file) {
  require(!file.empty(), "it is empty");
  refuse_other_formats(file);
  require(file.starts_with(npy_magic),
          "it is not a NumPy .npy file; a table's name must end in .csv or .tsv");
  require(file.size() >= 12, "it is cut short");
  const int version = static_cast<unsigned char>(file[6]);
  require(version >= 1 && version <= 3, "its format version is {}, not 1, 2 or 3", version);

  const std::size_t start = version == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, &file[8], start - 8);
  require(start + length <= longest_header, "its header is damaged");
  require(start + length <= file.size(), "it is cut short");
  Header header = DictionaryParser(file.substr(start, length)).parse();
  header.data_start = start + length;
  element_count(header.shape);
  return header;
}

template <class Parse>
auto parse_file(const std::filesystem::path& path, std::string_view contents, Parse parse) {
  try {
    return parse(contents);
  } catch (const Error& error) {
    refuse("cannot read the array {}: {}", path.string(), error.what());
  } catch (const std::bad_alloc&) {
    refuse("cannot read the array {}: its numbers do not fit in memory; give a smaller one",
           path.string());
  }
}

std::string read_start(const std::filesystem::path& path) {
  std::error_code ignored;
  std::ifstream file;
  if (std::filesystem::is_regular_file(path, ignored)) file.open(path, std::ios::binary);
  if (!file.is_open()) return read_file(path, "array");  // which says what is wrong
  std::string start(longest_header, '\0');
  file.read(start.data(), longest_header);
  start.resize(file.gcount());
  return start;
}

std::string read_start(const Stream& file) {
  std::string start(std::min(file.size, longest_header), '\0');
  file.read(std::as_writable_bytes(std::span(start)));
  return start;
}

Header header_of(std::string_view start, std::size_t file_size) {
  Header header = parse_header(start);
  const std::size_t needed = element_count(header.shape) * element_size(header.dtype);
  const std::size_t held = file_size - header.data_start;
  require(held == needed, "it is {}: {} of shape {} takes {} bytes, and it holds {}",
          held < needed ? "cut short" : "too long", name_of(header.dtype), to_string(header.shape),
          needed, held);
  return header;
}

std::string npy_file(const std::string& type, const Shape& shape, const Array& array) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += fmt::format("{}, ", size);
  if (!sizes.empty()) sizes.resize(sizes.size() - (shape.size() == 1 ? 1 : 2));
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, sizes);
  header.append(63 - (10 + header.size()) % 64, ' ') += '\n';  // the data starts on 64 bytes

  std::string file(npy_magic);
  file += {1, 0, static_cast<char>(header.size() & 255), static_cast<char>(header.size() >> 8)};
  file += header;
  return file.append(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size());
}

}  // namespace

Array parse_npy(std::string_view file) {
  return read_npy({file.size(), [&](std::span<std::byte> part) {
                     std::ranges::copy(std::as_bytes(std::span(file).first(part.size())),
                                       part.begin());
                     file.remove_prefix(part.size());
                   }});
}

Array read_npy(const Stream& file) {
  const std::string start = read_start(file);
  const Header header = header_of(start, file.size);
  const auto early = std::as_bytes(std::span(start).subspan(header.data_start));
  std::vector<std::byte> bytes(early.begin(), early.end());
  // Memory is touched only as far as the stream keeps its promise.
  const std::size_t needed = file.size - header.data_start;
  bytes.reserve(needed);
  while (bytes.size() < needed) {
    const std::size_t count = std::min(needed - bytes.size(), block_size);
    bytes.resize(bytes.size() + count);
    file.read(std::span(bytes).last(count));
  }

  const std::size_t width = element_size(header.dtype);
  for (std::size_t at = 0; header.big_endian && at < needed; at += width) {
    std::ranges::reverse(std::span(bytes).subspan(at, width));
  }
  if (!header.column_major) return {header.dtype, header.shape, std::move(bytes)};

  const Array stored(header.dtype, {header.shape.rbegin(), header.shape.rend()}, std::move(bytes));
  std::vector<std::int64_t> reversed(header.shape.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return Gather(stored.shape()).transpose(reversed).apply(stored);
}

Shape read_npy_shape(const Stream& file) { return header_of(read_start(file), file.size).shape; }

Shape read_npy_shape(const std::filesystem::path& path) {
  return parse_file(path, read_start(path), parse_header).shape;
}

std::string to_npy(const Array& array) {
  return npy_file(fmt::format("{}{}", element_size(array.dtype()) == 1 ? '|' : '<',
                              type_codes.at(static_cast<std::size_t>(array.dtype()))),
                  array.shape(), array);
}

std::string texts_to_npy(const Array& bytes) {
  return npy_file(fmt::format("|S{}", bytes.shape().back()),
                  {bytes.shape().begin(), bytes.shape().end() - 1}, bytes);
}

}  // namespace tercet::io

namespace tercet {

Array load_npy(const std::filesystem::path& path) {
  return io::parse_file(path, read_file(path, "array"), io::parse_npy);
}

void save_npy(const std::filesystem::path& path, const Array& array) {
  write_file(path, io::to_npy(array), Secrecy::owner_only);
}

}  // namespace tercet
