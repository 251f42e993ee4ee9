#include "worker/table_policy.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "tables/query/json.h"
#include "tables/query/plans.h"

namespace tercet::worker {
namespace {

/// With fewer bits before the point, the guard's bit could depend on one person.
constexpr int fewest_whole_bits = 96;

void require_true_schema(const tables::Query& query, const std::string& name,
                         const TableListing& table) {
  for (const tables::Step& step : query) {
    const auto* source = std::get_if<tables::steps::Source>(&step.action);
    require(source == nullptr || tables::table_name(step.id, *source) != name ||
                tables::schema_to_json(source->schema) == table.schema,
            "{} has another schema than the query says; make the query again", name);
  }
}

std::int64_t cost_in_budget(const tables::Exposure& exposure, const std::string& name,
                            const Settings& settings) {
  require(!exposure.is_exact,
          "all that derives from {} must have noise; end the query with `agg(..., epsilon=E)`",
          name);
  require(settings.ring_bits - settings.frac_bits >= fewest_whole_bits &&
              settings.modulus.empty() && settings.max_abs == 0,
          "noise protects {} only in the wide range; ask the operators for a session with it",
          name);
  // What a double's rounding has added to 0.1 must not cost a whole millionth.
  return static_cast<std::int64_t>(std::ceil(exposure.epsilon() * parts_of_epsilon * (1 - 1e-12)));
}

}  // namespace

std::map<std::string, committee::Approval> check_tables(const Policy& policy, const Plan& plan,
                                                        const Label& label, const Principal& client,
                                                        const Settings& settings) {
  std::map<std::string, const TableListing*> own;
  for (const Source& source : label) {
    if (!source.is_published() || policy.forbidden({source}, client) == nullptr) continue;
    const std::string& table = policy.datasets.at(source.name).listing.table;
    if (!table.empty()) own[policy.self.name + '/' + table] = &policy.tables.at(table);
  }
  const std::optional<tables::CheckedQuery> checked =
      own.empty() ? std::nullopt : tables::query_in(plan);
  std::map<std::string, committee::Approval> budgets;
  for (const auto& [name, table] : own) {
    if (checked) require_true_schema(checked->query, name, *table);
    if (table->budget == 0 && table->smallest_group == 0) continue;
    require(checked && checked->result.exposures.contains(name),
            "{} has rules for its answers, so it takes only queries of tables, and no other plan",
            name);
    require(std::ranges::all_of(label, &Source::is_published),
            "{} has rules for its answers, which a client's own rows could get around; use only "
            "published tables",
            name);
    const tables::Exposure& exposure = checked.value().result.exposures.at(name);
    require(exposure.smallest_group >= table->smallest_group,
            "{0} shows no group of fewer than {1} rows; end the query with `agg(..., "
            "smallest_group={1})`",
            name, table->smallest_group);
    if (table->budget > 0)
      budgets[name] = {table->budget, cost_in_budget(exposure, name, settings)};
  }
  return budgets;
}

}  // namespace tercet::worker
