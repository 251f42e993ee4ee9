#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tables/column.h"

// Between clear tables and the arrays that go onto shares. A table's parts are called "rows", if it
// is not full, and for its third column "2.0", "2.1" and so on, and "2.present".

namespace tercet::tables {

/// Of a column's parts while it is computed on.
DType held_type(const ColumnType& type);

std::vector<Array> parts_of_texts(const std::vector<std::string>& texts, int length);

/// Gives the tensor of the part with that name and type.
using PartSource = std::function<Tensor(const std::string& name, DType dtype)>;
Column column_from(const PartSource& source, std::size_t index, const ColumnType& type);

/// A `capacity` of 0 stands for its number of rows.
Schema schema_of(const ClearTable& table, std::int64_t capacity, const std::string& person,
                 std::int64_t most_rows);
/// Refuses a value outside its type, and more rows than the schema allows. An error gives a row,
/// and never a value.
NamedArrays parts_of(const ClearTable& table, const Schema& schema);

/// What a recipient needs of a column: its parts but for a hash, and whether it is present.
NamedTensors opened_parts(const Column& column, std::size_t index);
/// From those, with so many `rows`.
ClearColumn clear_column(const NamedArrays& opened, std::size_t index, const Field& field,
                         std::int64_t rows);

}  // namespace tercet::tables
