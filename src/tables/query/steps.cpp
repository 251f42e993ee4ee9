#include "tables/query/steps.h"

#include <algorithm>

#include "base/require.h"
#include "tables/aggregate.h"
#include "tables/formulas.h"
#include "tables/groups.h"
#include "tables/merge.h"
#include "tables/rows.h"

namespace tercet::tables {
namespace {

/// Of all columns of all steps together.
constexpr std::size_t most_parts = 1 << 20;

struct Performer {
  StepId id;
  const std::vector<Relation>& tables;

  /// The one with that index, of so many.
  const Relation& at(std::size_t index = 0, std::size_t count = 1) const {
    require(tables.size() == count, "a step of the query has the wrong number of tables");
    return tables[index];
  }

  Relation operator()(const steps::Source& /*x*/) const { refuse("a source takes no table"); }
  Relation operator()(const steps::Select& x) const { return select(at(), x.names, x.new_names); }
  Relation operator()(const steps::Assign& x) const { return assign(at(0, 2), x.name, at(1, 2)); }
  Relation operator()(const steps::Filter& /*x*/) const { return filter(id, at(0, 2), at(1, 2)); }
  Relation operator()(const steps::Concat& /*x*/) const { return concat(id, tables); }
  Relation operator()(const steps::Head& x) const { return head(id, at(), x.count); }
  Relation operator()(const steps::Resize& x) const { return resize(id, at(), x.capacity); }
  Relation operator()(const steps::Sort& x) const { return sort(id, at(), x.orders); }
  Relation operator()(const steps::Shuffle& /*x*/) const { return shuffle(id, at()); }
  Relation operator()(const steps::DropDuplicates& x) const {
    return drop_duplicates(id, at(), x.keys, x.keep);
  }
  Relation operator()(const MergeOptions& x) const { return merge(id, at(0, 2), at(1, 2), x); }
  Relation operator()(const steps::IsIn& /*x*/) const { return isin(at(0, 2), at(1, 2)); }
  Relation operator()(const steps::Aggregates& x) const {
    return aggregate(id, at(), x.aggregates, x.options);
  }
  Relation operator()(const steps::Formula& x) const {
    const auto count =
        std::ranges::count(x.literals, false, &std::optional<ClearColumn>::has_value);
    require(count == std::ssize(tables), "a step of the query has the wrong number of tables");
    std::vector<Argument> arguments;
    arguments.reserve(x.literals.size());
    for (auto next = tables.begin(); const std::optional<ClearColumn>& value : x.literals)
      arguments.push_back(value ? Argument(*value) : Argument(*next++));
    return formula(id, x.function, arguments);
  }
};

}  // namespace

std::string table_name(StepId id, const steps::Source& source) {
  return source.owner + '/' + (source.name.empty() ? fmt::format("table {}", id) : source.name);
}

Relation perform(const Step& step, const std::vector<Relation>& operands) {
  Relation result = std::visit(Performer{step.id, operands}, step.action);
  require_schema(result.schema());
  return result;
}

Relation replay(const Query& query, const TableSource& source) {
  require(!query.empty() && query.size() <= most_steps, "a query has 1 to {} steps, not {}",
          most_steps, query.size());
  std::map<StepId, Relation> results;
  std::size_t parts = 0;
  const auto count = [&](const Relation& table) {
    for (const auto& [name, column] : table.columns)
      parts += column.parts.size() + column.type.categories.size() / 16;
    require(parts <= most_parts, "the query is too large; select fewer columns, or split it");
  };
  for (const Step& step : query) {
    std::vector<Relation> operands;
    for (const StepId operand : step.operands) {
      require(results.contains(operand), "a step of the query takes a table that is not there");
      count(operands.emplace_back(results.at(operand)));
    }
    const auto* table = std::get_if<steps::Source>(&step.action);
    results[step.id] = table != nullptr
                           ? source_relation(step.id, table->schema, table_name(step.id, *table),
                                             source(step.id, *table))
                           : perform(step, operands);
    count(results[step.id]);
  }
  return results.at(query.back().id);
}

}  // namespace tercet::tables
