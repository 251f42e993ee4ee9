#include "tables/query/description.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "tables/files/writing.h"
#include "tables/formulas.h"
#include "tables/literals.h"

namespace tercet::tables {
namespace {

/// A longer expression gets a line and a name of its own.
constexpr std::size_t longest_expression = 60;

std::string in_quotes(const std::string& text) { return fmt::format("{:?}", text); }

std::string list_of(const Names& names) {
  return names.size() == 1 ? in_quotes(names[0]) : fmt::format("[{:?}]", fmt::join(names, ", "));
}

std::string option(bool is_given, std::string_view name, const auto& value) {
  return is_given ? fmt::format(", {}={}", name, value) : "";
}

std::string shown_literal(const ClearColumn& value) {
  if (is_missing(value)) return "None";
  const std::string text = spelled(value).at(0);
  return is_number(value.field.type) ? text : in_quotes(text);
}

struct Describer {
  StepId id;
  Names x;

  std::string operator()(const steps::Source& source) const {
    return printable(table_name(id, source), 200);
  }
  std::string operator()(const steps::Select& step) const {
    return fmt::format("{}[{}]{}", x[0], list_of(step.names),
                       step.new_names.empty() ? "" : ".renamed(" + list_of(step.new_names) + ')');
  }
  std::string operator()(const steps::Assign& step) const {
    return fmt::format("{}.assign({:?}: {})", x[0], step.name, x[1]);
  }
  std::string operator()(const steps::Filter& /*step*/) const {
    return fmt::format("{}[{}]", x[0], x[1]);
  }
  std::string operator()(const steps::Formula& step) const {
    Names operands;
    for (auto next = x.begin(); const std::optional<ClearColumn>& value : step.literals)
      operands.push_back(value ? shown_literal(*value) : *next++);
    if (step.function == "value") return operands[0];
    const std::string_view symbol = symbol_of(step.function);
    return symbol.empty() ? fmt::format("{}({})", step.function, fmt::join(operands, ", "))
                          : fmt::format("({} {} {})", operands[0], symbol, operands[1]);
  }
  std::string operator()(const steps::Concat& /*step*/) const {
    return fmt::format("concat([{}])", fmt::join(x, ", "));
  }
  std::string operator()(const steps::Head& step) const {
    return fmt::format("{}.head({})", x[0], step.count);
  }
  std::string operator()(const steps::Resize& step) const {
    return fmt::format("{}.resize({})", x[0], step.capacity);
  }
  std::string operator()(const steps::Sort& step) const {
    Names keys;
    for (const auto& [column, is_descending, has_missing_first] : step.orders) {
      keys.push_back(in_quotes(column) + (is_descending ? " descending" : "") +
                     (has_missing_first ? " with missing values first" : ""));
    }
    return fmt::format("{}.sort_values({})", x[0], fmt::join(keys, ", "));
  }
  std::string operator()(const steps::Shuffle& /*step*/) const { return x[0] + ".shuffle()"; }
  std::string operator()(const steps::DropDuplicates& step) const {
    return fmt::format("{}.drop_duplicates({}{})", x[0], list_of(step.keys),
                       option(step.keep != Table::Keep::first, "keep",
                              step.keep == Table::Keep::last ? "\"last\"" : "False"));
  }
  std::string operator()(const MergeOptions& step) const {
    const auto side = [](bool is_unique) { return is_unique ? "one" : "many"; };
    const bool has_two = !step.right_on.empty() && step.right_on != step.left_on;
    return fmt::format("{}.merge({}, {}on={}{}{}{}{}{})", x[0], x[1], has_two ? "left_" : "",
                       list_of(step.left_on), option(has_two, "right_on", list_of(step.right_on)),
                       option(step.is_left_join, "how", "\"left\""),
                       option(step.has_unique_left || step.has_unique_right, "validate",
                              fmt::format("\"{}_to_{}\"", side(step.has_unique_left),
                                          side(step.has_unique_right))),
                       option(step.capacity > 0, "capacity", step.capacity),
                       option(step.left_suffix != "_x" || step.right_suffix != "_y", "suffixes",
                              list_of({step.left_suffix, step.right_suffix})));
  }
  std::string operator()(const steps::IsIn& /*step*/) const {
    return fmt::format("{}.isin({})", x[0], x[1]);
  }
  std::string operator()(const steps::Aggregates& step) const {
    const GroupOptions& options = step.options;
    Names wanted;
    for (const auto& [name, function, column, quantile] : step.aggregates) {
      wanted.push_back(fmt::format("{:?}: {}({}{})", name, function,
                                   function == "size" ? "" : in_quotes(column),
                                   option(function == "quantile", "q", quantile)));
    }
    const std::string groups =
        fmt::format(".groupby({}{}{}{}{})", list_of(options.keys),
                    option(!options.drops_missing_keys, "dropna", "False"),
                    option(!options.is_sorted, "sort", "False"),
                    option(options.has_all_groups, "observed", "False"),
                    option(options.capacity > 0, "capacity", options.capacity));
    return fmt::format(
        "{}{}.agg({}{}{})", x[0], options.keys.empty() ? "" : groups, fmt::join(wanted, ", "),
        option(options.epsilon > 0, "epsilon", options.epsilon),
        option(options.smallest_group > 0, "smallest_group", options.smallest_group));
  }
};

}  // namespace

std::string describe(const Query& query) {
  std::map<StepId, std::string> expressions;
  std::string text;
  for (int named = 0; const Step& step : query) {
    Describer describer{step.id, {}};
    for (const StepId operand : step.operands) describer.x.push_back(expressions.at(operand));
    std::string& expression = expressions[step.id] = std::visit(describer, step.action);
    const bool is_column = std::holds_alternative<steps::Select>(step.action) ||
                           std::holds_alternative<steps::Formula>(step.action);
    if (&step == &query.back()) return text + fmt::format("  result = {}\n", expression);
    if (is_column && expression.size() <= longest_expression) continue;
    text += fmt::format("  t{} = {}\n", ++named, expression);
    expression = fmt::format("t{}", named);
  }
  return text;
}

std::string describe(const Schema& schema) {
  std::string text;
  for (const auto& [name, type] : schema.fields)
    text += fmt::format("    {:?}: {}\n", name, printable(type.to_string(), 400));
  return text;
}

}  // namespace tercet::tables
