#include "onnx/file/tensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <fstream>
#include <map>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "onnx/file/import_limits.h"
#include "onnx/file/wire.h"

namespace tercet::onnx {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "as ONNX stores its numbers");

// In the order of TensorProto.DataType, and spelled as `dtype_named` wants them.
constexpr std::array<std::string_view, 23> type_names{
    "undefined",      "float32",    "uint8",          "int8",       "uint16",   "int16",
    "int32",          "int64",      "string",         "bool",       "float16",  "float64",
    "uint32",         "uint64",     "complex64",      "complex128", "bfloat16", "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4"};
constexpr std::int64_t uint4_type = 21, int4_type = 22;

enum TensorField : std::uint32_t {
  dims = 1,
  data_type = 2,
  segment = 3,
  float_data = 4,
  int32_data = 5,
  string_data = 6,
  int64_data = 7,
  name = 8,
  raw_data = 9,
  double_data = 10,
  uint64_data = 11,
  external_data = 13,
  data_location = 14,
};

using Entries = std::map<std::string_view, std::string_view>;

struct Parts {
  Shape shape;
  std::int64_t element_type = 0;
  std::optional<std::string_view> raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<std::int64_t> integers;
  bool is_external = false;
  Entries external;
};

void read_entry(std::string_view message, Entries& entries) {
  std::string_view key;
  std::string_view value;
  Field::for_each(message, [&](Field& field) {
    if (field.number() == 1) key = field.bytes();
    if (field.number() == 2) value = field.bytes();
  });
  entries[key] = value;
}

Parts read_parts(TensorMessage message) {
  Parts parts;
  Field::for_each(message.bytes, [&](Field& field) {
    const std::uint32_t number = field.number();
    require(number != segment, "it is stored in segments, which is not supported");
    if (number == dims) field.append_to(parts.shape);
    if (number == data_type) parts.element_type = field.scalar<std::int64_t>();
    if (number == raw_data) parts.raw = field.bytes();
    if (number == float_data) field.append_to(parts.floats);
    if (number == double_data) field.append_to(parts.doubles);
    if (number == int32_data || number == int64_data || number == uint64_data) {
      field.append_to(parts.integers);
    }
    if (number == external_data) read_entry(field.bytes(), parts.external);
    if (number == data_location) parts.is_external = field.scalar<std::int64_t>() != 0;
  });
  return parts;
}

std::uint64_t entry_number(const Entries& entries, std::string_view key, std::uint64_t fallback) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return fallback;
  const std::string_view text = entry->second;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc() && end == text.data() + text.size(),
          "the {} of its external data is not a number of bytes", key);
  return number;
}

fs::path locate(std::string_view location, const fs::path& model) {
  const auto require_inside = [&](const fs::path& relative) {
    require(!relative.empty() && relative.is_relative() && *relative.begin() != "..",
            "its data file {} is outside the model's folder; copy the file itself there",
            in_quotes(location));
  };
  require(!location.empty() && location.find('\0') == std::string_view::npos,
          "its external data has no valid location");
  require_inside(fs::path(location).lexically_normal());
  std::error_code error;
  const fs::path folder = fs::canonical(model.has_parent_path() ? model.parent_path() : ".", error);
  fs::path file = fs::canonical(folder / location, error);
  require(!error, "cannot open its data file {}, which belongs beside the model: {}",
          in_quotes(location), error.message());
  require_inside(file.lexically_relative(folder));
  require(fs::is_regular_file(file, error), "its data file {} is not a regular file",
          in_quotes(location));
  return file;
}

std::vector<std::byte> read_external(const Entries& entries, std::uint64_t needed,
                                     const fs::path& model) {
  const std::string_view location = entries.contains("location") ? entries.at("location") : "";
  const std::uint64_t offset = entry_number(entries, "offset", 0);
  const std::uint64_t length = entry_number(entries, "length", needed);
  require(length == needed, "its shape takes {} bytes, but its external data is said to have {}",
          needed, length);
  const fs::path path = locate(location, model);
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  require(file.good(), "cannot read its data file {}; check its permissions", in_quotes(location));
  const auto size = static_cast<std::uint64_t>(file.tellg());
  require(offset <= size && length <= size - offset,
          "its data file {} is cut short: it has {} bytes, and {} are needed from offset {}",
          in_quotes(location), size, length, offset);
  ImportLimits::current().add_data_file(path, static_cast<std::int64_t>(size));
  std::vector<std::byte> bytes(length);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(length));
  require(file.good(), "cannot read its data file {}", in_quotes(location));
  return bytes;
}

std::vector<std::byte> stored_bytes(const Parts& parts, DType dtype) {
  const auto copy = [](const auto& values) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    return std::vector<std::byte>(bytes.begin(), bytes.end());
  };
  if (parts.raw) return copy(*parts.raw);
  if (dtype == DType::float32) return copy(parts.floats);
  if (dtype == DType::float64) return copy(parts.doubles);
  // Narrow integers, and the bits of a float16, are the low bytes of a varint each.
  const std::size_t width = element_size(dtype);
  std::vector<std::byte> bytes(parts.integers.size() * width);
  for (std::size_t i = 0; i < parts.integers.size(); ++i) {
    std::memcpy(&bytes[i * width], &parts.integers[i], width);
  }
  return bytes;
}

/// Its bytes, which must be those of `count` elements of `dtype`.
std::vector<std::byte> bytes_of(const Parts& parts, DType dtype, std::uint64_t count,
                                const fs::path& model) {
  const std::uint64_t needed = count * element_size(dtype);
  std::vector<std::byte> bytes =
      parts.is_external ? read_external(parts.external, needed, model) : stored_bytes(parts, dtype);
  require(bytes.size() == needed, "it is damaged: {} of shape {} takes {} bytes, and it holds {}",
          type_name(parts.element_type), to_string(parts.shape), needed, bytes.size());
  return bytes;
}

/// A bfloat16 is the upper half of a float32.
Array from_bfloat16(const Shape& shape, std::span<const std::byte> halves) {
  std::vector<std::byte> bytes(2 * halves.size());
  for (std::size_t i = 0; i < halves.size(); i += 2) std::memcpy(&bytes[2 * i + 2], &halves[i], 2);
  return {DType::float32, shape, std::move(bytes)};
}

/// The first of each pair is in the low bits.
Array from_nibbles(const Shape& shape, std::span<const std::byte> pairs, bool is_signed) {
  std::vector<std::byte> bytes(element_count(shape));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const int nibble = (std::to_integer<int>(pairs[i / 2]) >> (i % 2 * 4)) & 15;
    bytes[i] = static_cast<std::byte>(is_signed && nibble >= 8 ? nibble + 240 : nibble);
  }
  return {is_signed ? DType::int8 : DType::uint8, shape, std::move(bytes)};
}

}  // namespace

std::string type_name(std::int64_t element_type) {
  if (element_type >= 0 && element_type < std::ssize(type_names)) {
    return std::string(type_names.at(element_type));
  }
  return fmt::format("number {}", element_type);
}

std::optional<DType> dtype_for(std::int64_t element_type) {
  return element_type == bfloat16_type ? DType::float32 : dtype_named(type_name(element_type));
}

std::string tensor_name(TensorMessage message) {
  std::string text;
  Field::for_each(message.bytes, [&](Field& field) {
    if (field.number() == name) text = field.bytes();
  });
  return text;
}

std::optional<StoredTexts> read_texts(TensorMessage message) {
  StoredTexts stored;
  std::int64_t type = 0;
  Field::for_each(message.bytes, [&](Field& field) {
    if (field.number() == dims) field.append_to(stored.shape);
    if (field.number() == data_type) type = field.scalar<std::int64_t>();
    if (field.number() == string_data) stored.texts.emplace_back(field.bytes());
  });
  return type == string_type ? std::optional(stored) : std::nullopt;
}

Array read_tensor(TensorMessage message, const fs::path& model, Nibbles nibbles) {
  const Parts parts = read_parts(message);
  const std::int64_t type = parts.element_type;
  require(parts.shape.size() <= most_axes, "it has more than {} axes", most_axes);
  const std::uint64_t count = element_count(parts.shape);
  if (type == uint4_type || type == int4_type) {
    require(nibbles == Nibbles::widened,
            "the element type {} is supported only for initializers that go to DequantizeLinear",
            type_name(type));
    return from_nibbles(parts.shape, bytes_of(parts, DType::uint8, (count + 1) / 2, model),
                        type == int4_type);
  }
  if (type == bfloat16_type)
    return from_bfloat16(parts.shape, bytes_of(parts, DType::uint16, count, model));
  const std::optional<DType> dtype = dtype_for(type);
  if (!dtype) refuse("the element type {} is not supported", type_name(type));
  return {*dtype, parts.shape, bytes_of(parts, *dtype, count, model)};
}

}  // namespace tercet::onnx
