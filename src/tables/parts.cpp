#include "tables/parts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/dtype.h"
#include "base/gather.h"
#include "base/require.h"
#include "io/columns.h"
#include "plan/encodings.h"

namespace tercet::tables {
namespace {

using Wholes = std::vector<std::int64_t>;

std::string part_name(std::size_t column, const auto& part) {
  return fmt::format("{}.{}", column, part);
}

template <class T>
bool holds_bounds(const ColumnType& type) {
  return type.low >= std::numeric_limits<T>::min() && type.high <= std::numeric_limits<T>::max();
}

/// The narrowest for each part, since an input's type tells the guard how wide it is.
std::vector<DType> input_types(const ColumnType& type) {
  if (type.kind == Kind::text) {
    std::vector types(count_words(type.length) + 2, DType::int64);
    types.back() = DType::int32;
    return types;
  }
  if (type.kind == Kind::boolean || type.kind == Kind::real) return {held_type(type)};
  return {holds_bounds<std::int8_t>(type)     ? DType::int8
          : holds_bounds<std::uint8_t>(type)  ? DType::uint8
          : holds_bounds<std::int16_t>(type)  ? DType::int16
          : holds_bounds<std::uint16_t>(type) ? DType::uint16
          : holds_bounds<std::int32_t>(type)  ? DType::int32
          : holds_bounds<std::uint32_t>(type) ? DType::uint32
                                              : DType::int64};
}

/// Zero where no value is present.
template <class T>
Array checked_numbers(const ClearColumn& column, const std::vector<bool>& is_present) {
  const ColumnType& type = column.field.type;
  std::vector<T> numbers = column.values.to_vector<T>();
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const auto number = static_cast<double>(numbers[row]);
    if (!is_present[row]) {
      numbers[row] = 0;
    } else if (!(std::isfinite(number) && number >= type.low && number <= type.high) ||
               (type.kind == Kind::category && type.categories.empty())) {
      refuse("row {} is outside its type, {}; give it a wider one", row + 1,
             type.to_string().substr(0, 60));
    }
  }
  return {{std::ssize(numbers)}, numbers};
}

std::vector<Array> parts_of_column(const ClearColumn& column) {
  const ColumnType& type = column.field.type;
  const std::vector<bool> is_present = column.is_present.to_vector<bool>();
  const auto missing = std::ranges::find(is_present, false);
  require(type.is_nullable || missing == is_present.end(),
          R"(row {} has no value, and its type is "not null")", missing - is_present.begin() + 1);
  if (type.kind == Kind::real) return {checked_numbers<double>(column, is_present)};
  if (type.kind != Kind::text) return {checked_numbers<std::int64_t>(column, is_present)};
  std::vector<Array> parts = parts_of_texts(texts_in(column.values), type.length);
  for (Array& part : parts) {
    Wholes words = part.to_vector<std::int64_t>();
    for (std::size_t row = 0; row < words.size(); ++row)
      words[row] = is_present[row] ? words[row] : 0;
    part = Array(part.shape(), words);
  }
  return parts;
}

void require_few_rows_each(const ClearColumn& person, const std::vector<Array>& parts,
                           std::int64_t most_rows) {
  const std::vector<bool> is_present = person.is_present.to_vector<bool>();
  require(person.field.type.kind != Kind::real, "a real cannot tell people apart");
  const Wholes first = parts.at(parts.size() < 2 ? 0 : parts.size() - 2).to_vector<std::int64_t>();
  const Wholes second = parts.back().to_vector<std::int64_t>();
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> counts;
  for (std::size_t row = 0; row < is_present.size(); ++row) {
    require(is_present[row], "row {} has no value, so nobody knows whose row it is", row + 1);
    require(++counts[{first[row], second[row]}] <= most_rows,
            "the person in row {} has more than {} row(s); raise `most_rows`, or remove some rows",
            row + 1, most_rows);
  }
}

Array with_capacity(const Array& values, DType dtype, std::int64_t capacity) {
  if (values.size() == 0) return array_of_zeros(dtype, {capacity});
  return Gather(values.shape()).pad({0}, {capacity - values.size()}).apply(values.astype(dtype));
}

std::int64_t count_rows(const ClearTable& table) {
  require(!table.empty(), "a table needs a column");
  const std::int64_t rows = table[0].is_present.size();
  for (const auto& [field, values, is_present] : table) {
    require(is_present.shape() == Shape{rows} &&
                values.shape().size() == (field.type.kind == Kind::text ? 2 : 1) &&
                values.shape()[0] == rows,
            "the column {} does not have {} rows, as the first does", io::listed({field.name}),
            rows);
  }
  return rows;
}

}  // namespace

DType held_type(const ColumnType& type) {
  return type.kind == Kind::boolean ? DType::boolean
         : type.kind == Kind::real  ? DType::float64
                                    : DType::int64;
}

std::vector<Array> parts_of_texts(const std::vector<std::string>& texts, int length) {
  const int words = count_words(length);
  std::vector<Wholes> parts(words + 2, Wholes(texts.size()));
  for (std::size_t row = 0; row < texts.size(); ++row) {
    const std::string& text = texts[row];
    require(std::ssize(text) <= length,
            "row {} has more than the {} bytes of its type; give it a longer one", row + 1, length);
    for (int at = 0; at < length; ++at) {
      std::int64_t& word = parts[at / bytes_of_a_word][row];
      word = word << 8 | (at < std::ssize(text) ? static_cast<unsigned char>(text[at]) : 0);
    }
    const auto [first, second] = plan::hash_of_text(text);
    parts[words][row] = first;
    parts[words + 1][row] = second;
  }
  std::vector<Array> arrays;
  arrays.reserve(parts.size());
  for (const Wholes& part : parts) arrays.emplace_back(Shape{std::ssize(texts)}, part);
  return arrays;
}

Column column_from(const PartSource& source, std::size_t index, const ColumnType& type) {
  Column column{type, {}};
  for (const DType dtype : input_types(type)) {
    column.parts.push_back(
        astype(source(part_name(index, column.parts.size()), dtype), held_type(type)));
  }
  if (type.is_nullable) column.present = source(part_name(index, "present"), DType::boolean);
  return column;
}

Schema schema_of(const ClearTable& table, std::int64_t capacity, const std::string& person,
                 std::int64_t most_rows) {
  const std::int64_t rows = count_rows(table);
  Schema schema{{},
                capacity != 0 ? capacity : std::max<std::int64_t>(rows, 1),
                capacity == 0 && rows > 0,
                person,
                most_rows};
  for (const ClearColumn& column : table)
    schema.fields.push_back({column.field.name, ColumnType::parse(column.field.type.to_string())});
  require_schema(schema);
  require(rows <= schema.capacity, "the table has more rows than its capacity of {}; raise that",
          schema.capacity);
  return schema;
}

NamedArrays parts_of(const ClearTable& table, const Schema& schema) {
  NamedArrays all;
  const auto add = [&](const std::string& name, const Array& values, DType dtype) {
    all[name] = with_capacity(values, dtype, schema.capacity);
  };
  const std::int64_t rows = count_rows(table);
  if (!schema.is_full) add("rows", Array({rows}, std::vector(rows, true)), DType::boolean);
  for (std::size_t index = 0; index < table.size(); ++index) try {
      const ClearColumn column{schema.fields[index], table[index].values, table[index].is_present};
      const std::vector<Array> parts = parts_of_column(column);
      if (column.field.name == schema.person)
        require_few_rows_each(column, parts, schema.most_rows);
      const std::vector<DType> types = input_types(column.field.type);
      for (std::size_t i = 0; i < parts.size(); ++i) add(part_name(index, i), parts[i], types[i]);
      if (column.field.type.is_nullable)
        add(part_name(index, "present"), column.is_present, DType::boolean);
    } catch (const Error& error) {
      refuse("the column {}: {}", io::listed({table[index].field.name}), error.what());
    }
  return all;
}

NamedTensors opened_parts(const Column& column, std::size_t index) {
  NamedTensors opened;
  const std::size_t count = column.parts.size() - (column.type.kind == Kind::text ? 2 : 0);
  for (std::size_t i = 0; i < count; ++i) opened.emplace(part_name(index, i), column.parts[i]);
  if (column.present) opened.emplace(part_name(index, "present"), *column.present);
  return opened;
}

ClearColumn clear_column(const NamedArrays& opened, std::size_t index, const Field& field,
                         std::int64_t rows) {
  const auto part = [&](const auto& which) {
    const auto found = opened.find(part_name(index, which));
    require(
        found != opened.end() && found->second.shape().size() == 1 && found->second.size() >= rows,
        "these are not the outputs of that query");
    return Gather(found->second.shape()).slice(0, 0, rows).apply(found->second);
  };
  const ColumnType& type = field.type;
  const Array is_present =
      type.is_nullable ? part("present") : Array({rows}, std::vector(rows, true));
  if (type.kind == Kind::real) return {field, part(0), is_present};
  if (type.kind != Kind::text) return {field, part(0).astype(DType::int64), is_present};
  std::vector<std::byte> bytes(rows * type.length);
  for (int word = 0; word < count_words(type.length); ++word) {
    const int count = bytes_of_word(type.length, word);
    for (std::int64_t at = std::int64_t{word} * bytes_of_a_word;
         const std::int64_t number : part(word).to_vector<std::int64_t>()) {
      for (int i = 0; i < count; ++i)
        bytes[at + i] = static_cast<std::byte>(number >> (8 * (count - 1 - i)));
      at += type.length;
    }
  }
  return {field, Array(DType::uint8, {rows, type.length}, std::move(bytes)), is_present};
}

}  // namespace tercet::tables
