#include "fuzz/tables.h"

#include <algorithm>
#include <stdexcept>

#include "fuzz/memory_file.h"
#include "tables/literals.h"
#include "tables/query/description.h"
#include "tables/query/json.h"
#include "tables/query/plans.h"

namespace tercet::fuzz {
namespace {

namespace steps = tables::steps;

steps::Source source(const std::string& owner) {
  Schema schema{.capacity = 4, .person = "id"};
  for (const auto& [name, type] : {std::pair{"id", "int8 not null"},
                                   {"ward", "category(a, b)"},
                                   {"cost", "decimal(4, 2)"},
                                   {"day", "date"},
                                   {"name", "text(3)"}})
    schema.fields.push_back({name, ColumnType::parse(type)});
  return {owner, "patients", schema};
}

}  // namespace

void parse_query(std::string_view text) {
  const Plan plan = tables::plan_of(tables::query_from_json(text), "analyst");
  const std::optional<tables::CheckedQuery> checked = tables::query_in(plan);
  if (!checked) throw std::logic_error("a query's plan has no query");
  tables::describe(checked->query);
}

std::vector<std::string> query_seeds() {
  const tables::Step first{1, source("alice")}, second{2, source("bob")};
  const tables::Step costs{2, steps::Select{{"cost"}, {}}, {1}};
  const std::vector<tables::Query> queries{
      {first,
       costs,
       {3, steps::Formula{"greater", {{}, literal(1.5)}}, {2}},
       {4, steps::Assign{"is_dear"}, {1, 3}},
       {5, steps::Filter{}, {4, 3}}},
      {first,
       second,
       {3, steps::Concat{}, {1, 2}},
       {4, steps::Head{6}, {3}},
       {5, steps::Resize{9}, {4}}},
      {first,
       {2, steps::Shuffle{}, {1}},
       {3, steps::DropDuplicates{{"name"}}, {2}},
       {4, steps::Sort{{{"day"}}}, {3}}},
      {first,
       second,
       {3, MergeOptions{.left_on = {"id"}, .right_on = {"id"}, .capacity = 5}, {1, 2}}},
      {first, costs, {3, steps::IsIn{}, {2, 2}}},
      {first, {2, steps::Aggregates{{{"median", "quantile", "cost"}}, {.keys = {"ward"}}}, {1}}},
      {first,
       {2,
        steps::Aggregates{{{"total", "sum", "cost"}}, {.keys = {"ward"}, .epsilon = 0.5}},
        {1}}}};
  std::vector<std::string> seeds(queries.size());
  std::ranges::transform(queries, seeds.begin(), tables::query_to_json);
  return seeds;
}

void parse_typed_table(std::string_view input) {
  const std::size_t end = std::min(input.find('\n'), input.size());
  const Field field{"x", ColumnType::parse(input.substr(0, end))};
  to_csv(read_table(MemoryFile(input.substr(end)).path(), {field}));
}

std::vector<std::string> typed_table_seeds() {
  return {"integer(0, 120) not null\nTitle\n\nid;X\r\n7;12\n",
          "decimal(9, 2)\nx;y\n-1,50;2\nNA;3\n",
          "real\nx,y\n2e3,1\n",
          "bool\nx,y\ntrue,1\n0,2\n",
          "date\nx,y\n2024-02-29,1\n",
          "date\nx,y\n31/12/1999,1\n",
          "time\nx,y\n2024-02-29 23:59:01.5,1\n",
          "text(8)\nx,y\n\"Zo\xc3\xab, \"\"\",1\n=1,2\n",
          "category(north, south)\nx,y\nnorth,1\n"};
}

}  // namespace tercet::fuzz
