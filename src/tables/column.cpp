#include "tables/column.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/require.h"
#include "tables/parts.h"

namespace tercet::tables {
namespace {

bool is_one_of(const ColumnType& type, Kind first, Kind second) {
  return type.kind == first || type.kind == second;
}

int longest_of(const ColumnType& type) {
  std::size_t length = std::max(type.length, 1);
  for (const std::string& category : type.categories) length = std::max(length, category.size());
  require(length <= longest_text, "a text has at most {} bytes", longest_text);
  return static_cast<int>(length);
}

Tensor zeros_like(const Tensor& x) { return broadcast_to(whole(0), x.dims()); }

/// Words are aligned to the right, so only the last one changes.
std::vector<Tensor> lengthened(const Column& text, int length) {
  std::vector<Tensor> parts;
  for (int word = 0; word < count_words(length); ++word) {
    const int own = bytes_of_word(text.type.length, word), gain = bytes_of_word(length, word) - own;
    parts.push_back(own == 0    ? zeros_like(text.values())
                    : gain == 0 ? text.parts[word]
                                : text.parts[word] * (std::int64_t{1} << (8 * gain)));
  }
  parts.insert(parts.end(), text.parts.end() - 2, text.parts.end());
  return parts;
}

/// Each category's parts in the type `to`.
std::vector<Tensor> looked_up(const Column& column, const ColumnType& to) {
  const std::vector<std::string>& names = column.type.categories;
  if (names.empty()) return all_missing(to, column.values().shape()[0]).parts;
  std::vector<Array> tables;
  if (to.kind == Kind::text) {
    tables = parts_of_texts(names, to.length);
  } else {
    std::map<std::string_view, std::int64_t> places;
    for (const std::string& name : to.categories) places.emplace(name, places.size());
    std::vector<std::int64_t> codes;
    codes.reserve(names.size());
    for (const std::string& name : names) codes.push_back(places.at(name));
    if (codes.back() + 1 == std::ssize(codes) && std::ranges::is_sorted(codes)) return column.parts;
    tables.emplace_back(Shape{std::ssize(codes)}, codes);
  }
  std::vector<Tensor> parts;
  parts.reserve(tables.size());
  for (const Array& table : tables)
    parts.push_back(take(constant(table.astype(DType::int64)), column.values()));
  return parts;
}

}  // namespace

Mask both(const Mask& x, const Mask& y) { return x && y ? logical_and(*x, *y) : x ? x : y; }

Tensor truths(const Mask& mask, std::int64_t rows) {
  const Tensor bits = mask.value_or(constant(Array::scalar(true)));
  return bits.dims() == Dims{rows} ? bits : broadcast_to(bits, {rows});
}

Tensor whole(std::int64_t number) { return constant(Array::scalar(number)); }

Tensor count_true(const Tensor& bits) { return sum(bits, {0}, KeepDims::yes); }

Tensor none_true(const Tensor& bits) { return less_equal(count_true(bits), whole(0)); }

Tensor only_where(const Mask& mask, const Tensor& x) {
  if (!mask) return x;
  return x.dtype() == DType::boolean ? logical_and(*mask, x) : where(*mask, x, whole(0));
}

Column moved(Column column, const std::function<Tensor(const Tensor&)>& move) {
  for (Tensor& part : column.parts) part = move(part);
  if (column.present) column.present = move(*column.present);
  return column;
}

Column cleaned(Column column) {
  if (std::exchange(column.is_clean, true)) return column;
  for (Tensor& part : column.parts) part = only_where(column.present, part);
  return column;
}

Column masked(Column column, const Mask& keep) {
  if (!keep) return column;
  return {column.type, column.parts, both(column.present, keep), false};
}

Column padded(const Column& column, std::int64_t before, std::int64_t after) {
  Column result{column.type, column.parts, truths(column.present, column.values().shape()[0]),
                column.is_clean};
  return moved(result, [&](const Tensor& x) { return pad(x, {before}, {after}); });
}

Column all_missing(const ColumnType& type, std::int64_t rows) {
  const Tensor none = broadcast_to(constant(Array::scalar(false)), {rows});
  const std::size_t count = type.kind == Kind::text ? count_words(type.length) + 2 : 1;
  return {type, std::vector(count, astype(none, held_type(type))), none};
}

double factor_between(const ColumnType& from, const ColumnType& to) {
  if (to.kind == Kind::real) return 1 / static_cast<double>(power_of_ten(from.scale));
  if (is_one_of(from, Kind::date, Kind::days) && from.kind != to.kind) return microseconds_of_a_day;
  return static_cast<double>(power_of_ten(to.scale - from.scale));
}

ColumnType common_type(const ColumnType& x, const ColumnType& y) {
  const auto both_are = [&](Kind first, Kind second) {
    return is_one_of(x, first, second) && is_one_of(y, first, second);
  };
  require((is_number(x) && is_number(y)) || both_are(Kind::date, Kind::time) ||
              both_are(Kind::days, Kind::duration) || both_are(Kind::text, Kind::category),
          "a column of {} does not go with one of {}; convert one of them before you share it",
          x.to_string().substr(0, 60), y.to_string().substr(0, 60));
  ColumnType type = type_of(std::max(x.kind, y.kind));
  if (both_are(Kind::category, Kind::category)) {
    std::vector<std::string> all = x.categories;
    const std::set<std::string> known(x.categories.begin(), x.categories.end());
    std::ranges::copy_if(y.categories, std::back_inserter(all),
                         [&](const std::string& name) { return !known.contains(name); });
    type = category_type(all);
  } else if (both_are(Kind::text, Kind::category)) {
    type = {.kind = Kind::text, .length = std::max(longest_of(x), longest_of(y))};
  } else {
    type.scale = type.kind == Kind::decimal ? std::max(x.scale, y.scale) : 0;
    type.was_real = type.kind == Kind::decimal && (x.was_real || y.was_real);
    type.low = std::min(x.low * factor_between(x, type), y.low * factor_between(y, type));
    type.high = std::max(x.high * factor_between(x, type), y.high * factor_between(y, type));
  }
  type.is_masked = x.is_masked || y.is_masked;
  return type;
}

Column converted(Column column, const ColumnType& type) {
  if (column.type.kind == Kind::category) {
    column.parts = looked_up(column, type);
    column.is_clean =
        !column.present || (column.is_clean && column.type.categories == type.categories);
  } else if (type.kind == Kind::text) {
    column.parts = lengthened(column, type.length);
  } else {
    Tensor& values = column.parts[0];
    values = astype(values, held_type(type));
    if (const double factor = factor_between(column.type, type); factor != 1)
      values =
          type.kind == Kind::real ? values * factor : values * static_cast<std::int64_t>(factor);
  }
  column.type = type;
  return column;
}

Column stacked(std::vector<Column> columns) {
  ColumnType type = columns.at(0).type;
  for (const Column& column : columns) type = common_type(type, column.type);
  for (Column& column : columns) column = converted(column, type);
  const auto joined = [&](const std::function<Tensor(const Column&)>& part_of) {
    std::vector<Tensor> pieces;
    pieces.reserve(columns.size());
    for (const Column& column : columns) pieces.push_back(part_of(column));
    return concatenate(pieces);
  };
  Column result{type, {}, {}, std::ranges::all_of(columns, &Column::is_clean)};
  for (std::size_t i = 0; i < columns[0].parts.size(); ++i)
    result.parts.push_back(joined([i](const Column& column) { return column.parts[i]; }));
  if (std::ranges::any_of(columns,
                          [](const Column& column) { return column.present.has_value(); })) {
    result.present = joined(
        [](const Column& column) { return truths(column.present, column.values().shape()[0]); });
  }
  return result;
}

}  // namespace tercet::tables
