#include "tables/relation.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "io/columns.h"
#include "tercet/checks.h"

namespace tercet::tables {

const Column& Relation::column(const std::string& name) const {
  Names names;
  for (const auto& [own, column] : columns) {
    if (own == name) return column;
    names.push_back(own);
  }
  refuse("the table has no column {}; it has {}", io::listed({name}), io::listed(names));
}

const Column& Relation::only_column() const {
  require(columns.size() == 1, "this takes one column, not a table of {}", columns.size());
  return columns[0].second;
}

Schema Relation::schema() const {
  Schema result{{}, capacity, !valid};
  for (const auto& [name, column] : columns) {
    result.fields.push_back({name, column.type});
    result.fields.back().type.is_nullable = column.present.has_value();
  }
  return result;
}

void Relation::derive_from(const Relation& other, Overlap overlap) {
  checks.insert(other.checks.begin(), other.checks.end());
  exposures = combined(exposures, other.exposures, overlap);
}

void Relation::add_check(StepId step, const std::string& failure, const Tensor& holds) {
  checks.emplace(std::pair(step, failure), holds);
  lose_bounds(exposures, "the answer would show whether " + failure);
}

Relation Relation::successor(StepId step, std::int64_t new_capacity) const {
  return {.columns = {},
          .capacity = new_capacity,
          .moved_by = step,
          .filtered_by = step,
          .checks = checks,
          .exposures = exposures};
}

Relation source_relation(StepId step, const Schema& schema, const std::string& table,
                         const PartSource& source) {
  require_schema(schema);
  Relation relation = Relation().successor(step, schema.capacity);
  if (!schema.is_full) relation.valid = source("rows", DType::boolean);
  for (const auto& [name, type] : schema.fields) {
    Column column = column_from(source, relation.columns.size(), type);
    if (type.kind != Kind::boolean && is_bounded(type)) {
      const Tensor is_present = column.present.value_or(
          relation.valid.value_or(constant(Array(Shape{}, std::vector{true}))));
      column.parts[0] = requiring_bounds(column.parts[0], is_present, std::llround(type.low),
                                         std::llround(type.high));
    }
    if (name == schema.person) column = {type, column.parts, {}, true, {table}};
    relation.columns.emplace_back(name, std::move(column));
  }
  const bool has_person = !schema.person.empty();
  relation.exposures[table] = {has_person, true, has_person ? schema.most_rows : 0};
  return relation;
}

Column aligned(const Relation& operand, Relation& target) {
  const Column& column = operand.only_column();
  if (operand.is_scalar && operand.moved_by != target.moved_by) {
    Relation everywhere = operand;
    lose_bounds(everywhere.exposures, "an aggregate of all rows is used in each of them");
    target.derive_from(everywhere, Overlap::same_rows);
    return moved(column, [&](const Tensor& x) { return broadcast_to(x, {target.capacity}); });
  }
  require(operand.moved_by == target.moved_by,
          "the column {} is from a table with other rows, or with its rows in another order; take "
          "it from the same table, or `merge` the two",
          io::listed({operand.columns[0].first}));
  target.derive_from(operand, Overlap::same_rows);
  return operand.filtered_by == target.filtered_by ? column : masked(column, operand.valid);
}

}  // namespace tercet::tables
