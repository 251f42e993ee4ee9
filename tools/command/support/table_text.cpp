#include "support/table_text.h"

#include <fmt/format.h>

#include "support/model_plan.h"
#include "tables/query/description.h"

namespace tercet::command {
namespace {

std::string describe_exposure(const tables::Exposure& exposure) {
  return (exposure.is_exact
              ? "it has no noise"
              : fmt::format("it has noise, and takes an epsilon of {:g}", exposure.epsilon())) +
         (exposure.smallest_group > 0 ? fmt::format(", and leaves out groups of fewer than {} rows",
                                                    exposure.smallest_group)
                                      : "");
}

}  // namespace

std::string describe_table(const Schema& schema) {
  const std::string people =
      fmt::format(", with at most {} for each {:?}", schema.most_rows, schema.person);
  return fmt::format("  It has {}{} row(s){}:\n{}", schema.is_full ? "" : "room for ",
                     schema.capacity, schema.person.empty() ? "" : people,
                     tables::describe(schema));
}

std::string describe_rules(double epsilon, std::int64_t smallest_group) {
  return (epsilon > 0
              ? fmt::format("  Answers must have noise, within a budget of epsilon = {:g}.\n",
                            epsilon)
              : "") +
         (smallest_group > 0
              ? fmt::format("  Answers must leave out groups of fewer than {} rows.\n",
                            smallest_group)
              : "");
}

std::string describe_query(const tables::CheckedQuery& checked, const std::string& recipient) {
  std::string text = "\nTables\n";
  for (const tables::Step& step : checked.query) {
    const auto* source = std::get_if<tables::steps::Source>(&step.action);
    if (source == nullptr) continue;
    text += fmt::format("  {}{}\n{}", shown(tables::table_name(step.id, *source)),
                        source->name.empty() ? ", which its owner chooses for each run" : "",
                        describe_table(source->schema));
  }
  const Schema result = checked.result.schema();
  text += fmt::format("\nQuery, on shares\n{}\nResult\n  {} learns up to {} row(s) of\n{}",
                      tables::describe(checked.query), shown(recipient), result.capacity,
                      tables::describe(result));
  for (const auto& [cause, holds] : checked.result.checks)
    text += fmt::format("  {} also learns whether {}.\n", shown(recipient), cause.second);
  for (const auto& [table, exposure] : checked.result.exposures)
    text += fmt::format("  For {}, {}.\n", shown(table), describe_exposure(exposure));
  return text;
}

}  // namespace tercet::command
