#include "tables/query/results.h"

#include "base/require.h"
#include "tables/arithmetic.h"
#include "tables/rows.h"
#include "tercet/checks.h"

namespace tercet::tables {
namespace {

Mask all_checks(const Relation& table) {
  Mask all;
  for (const auto& [cause, holds] : table.checks) all = both(all, holds);
  return all;
}

}  // namespace

NamedTensors opened_table(const Relation& table) {
  const Relation compact = compacted(0, table);
  const Mask is_shown = both(compact.valid, all_checks(table));
  NamedTensors opened{{"rows", count_true(truths(is_shown, table.capacity))}};
  std::vector<Tensor> checks;
  checks.reserve(table.checks.size());
  // A later check may depend on rows that an earlier one has found to be wrong.
  for (Mask so_far; const auto& [cause, holds] : table.checks)
    checks.push_back((so_far = both(so_far, holds)).value());
  if (!checks.empty()) opened.emplace("checks", concatenate(checks));
  for (std::size_t index = 0; const auto& [name, column] : compact.columns) {
    Column shown = cleaned(masked(column, is_shown));
    if (!column.present) shown.present.reset();
    opened.merge(opened_parts(shown, index++));
  }
  return opened;
}

ClearTable clear_table(const Relation& table, const NamedArrays& opened) {
  const auto numbers = [&](const std::string& name, std::size_t count) {
    require(opened.contains(name) && std::cmp_equal(opened.at(name).size(), count),
            "these are not the outputs of that query");
    return opened.at(name).to_vector<std::int64_t>();
  };
  for (std::size_t index = 0; const auto& [cause, holds] : table.checks) {
    if (numbers("checks", table.checks.size())[index++] == 0)
      fail(Failure::range, "the query has no answer, since {}", cause.second);
  }
  const std::int64_t rows = numbers("rows", 1)[0];
  require(rows >= 0 && rows <= table.capacity, "these are not the outputs of that query");
  ClearTable result;
  for (const Field& field : table.schema().fields)
    result.push_back(clear_column(opened, result.size(), field, rows));
  return result;
}

std::pair<Tensor, Tensor> as_tensor(const Relation& table, bool may_pad) {
  require(!table.columns.empty(), "a tensor needs a column");
  const Tensor valid = truths(table.valid, table.capacity);
  Mask holds = all_checks(table);
  if (table.valid && !may_pad) holds = both(holds, none_true(logical_not(valid)));
  std::vector<Tensor> columns;
  for (const auto& [name, column] : table.columns) {
    require(is_number(column.type),
            "a tensor holds numbers, and the column {:?} is {}; leave it out, or compare it", name,
            column.type.to_string().substr(0, 60));
    if (column.present)
      holds = both(holds, none_true(logical_and(valid, logical_not(*column.present))));
    columns.push_back(
        reshape(only_where(table.valid, as_real(column).values()), {table.capacity, 1}));
  }
  const auto checked = [&](const Tensor& x) {
    return holds ? requiring(x, *holds, Requirement::table) : x;
  };
  return {checked(concatenate(columns, 1)), checked(valid)};
}

}  // namespace tercet::tables
