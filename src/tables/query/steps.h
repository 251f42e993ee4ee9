#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "tables/relation.h"
#include "tercet/table.h"

// A query is a list of steps. Each has what its function takes besides tables.

namespace tercet::tables {
namespace steps {

struct Source {
  std::string owner;
  /// As its owner publishes it. It is empty for a table that a client has shared.
  std::string name;
  Schema schema;
};
struct Select {
  Names names, new_names;
};
struct Assign {
  std::string name;
};
struct Filter {};
struct Formula {
  std::string function;
  /// For each operand: its value, or nothing for the next table.
  std::vector<std::optional<ClearColumn>> literals;
};
struct Concat {};
struct Head {
  std::int64_t count = 0;
};
struct Resize {
  std::int64_t capacity = 0;
};
struct Sort {
  std::vector<SortOrder> orders;
};
struct Shuffle {};
struct DropDuplicates {
  Names keys;
  Table::Keep keep = Table::Keep::first;
};
struct IsIn {};
struct Aggregates {
  std::vector<Aggregate> aggregates;
  GroupOptions options;
};

}  // namespace steps

/// The order is that of their names in a plan's note.
using Action =
    std::variant<steps::Source, steps::Select, steps::Assign, steps::Filter, steps::Formula,
                 steps::Concat, steps::Head, steps::Resize, steps::Sort, steps::Shuffle,
                 steps::DropDuplicates, MergeOptions, steps::IsIn, steps::Aggregates>;

struct Step {
  StepId id = 0;
  Action action;
  /// Of earlier steps.
  std::vector<StepId> operands = {};
};

/// With rising numbers. The last gives the result.
using Query = std::vector<Step>;

constexpr std::size_t most_steps = 4096;

/// "OWNER/NAME", as in `Exposures`. Its parts are inputs called "OWNER/NAME.PART".
std::string table_name(StepId id, const steps::Source& source);

/// For any step but a source.
Relation perform(const Step& step, const std::vector<Relation>& operands);

/// Gives a source's parts.
using TableSource = std::function<PartSource(StepId, const steps::Source&)>;
/// Records all steps. It refuses a query that is malformed or too large.
Relation replay(const Query& query, const TableSource& source);

}  // namespace tercet::tables
