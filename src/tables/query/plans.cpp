#include "tables/query/plans.h"

#include "base/require.h"
#include "plan/contents.h"
#include "plan/graph.h"
#include "tables/query/json.h"
#include "tables/query/results.h"

namespace tercet::tables {
namespace {

/// Tables that are recorded at different times can be combined, since all have this home.
Tensor placeholder(DType dtype, std::int64_t rows) {
  static const auto home = std::make_shared<const plan::TensorOwner>();
  return plan::make_input(home, {dtype, {rows}});
}

Plan with_notes(const Plan& plan, std::map<std::string, std::string> notes) {
  return PlanAccess::wrap(
      {PlanAccess::program(plan), plan.inputs(), plan.outputs(), std::move(notes)});
}

}  // namespace

Query renumbered(Query query) {
  std::map<StepId, StepId> numbers;
  for (StepId next = 1; Step & step : query) {
    for (StepId& operand : step.operands) operand = numbers.at(operand);
    step.id = numbers[step.id] = next++;
  }
  return query;
}

Relation relation_of(const Query& query) {
  return replay(query, [](StepId /*id*/, const steps::Source& source) {
    return [&](const std::string& /*part*/, DType dtype) {
      return placeholder(dtype, source.schema.capacity);
    };
  });
}

Plan plan_of(const Query& query, const std::function<NamedTensors(const Relation&)>& outputs,
             const std::string& recipient) {
  NamedTensors parts;
  std::map<const plan::Node*, Plan::Input> inputs;
  std::map<std::string, std::string> schemas;
  const Relation result = replay(query, [&](StepId id, const steps::Source& source) {
    const std::string table = table_name(id, source), schema = schema_to_json(source.schema);
    require(schemas.emplace(table, schema).first->second == schema,
            "the query has {:?} with two schemas; search for it again", table);
    return [&, table](const std::string& part, DType dtype) {
      const std::string name = table + '.' + part;
      const Tensor& input =
          parts.emplace(name, placeholder(dtype, source.schema.capacity)).first->second;
      inputs[TensorAccess::node(input).get()] = {name, dtype, input.dims(), source.owner};
      return input;
    };
  });
  PlanAccess::Contents contents;
  std::vector<Tensor> results;
  for (const auto& [name, tensor] : outputs(result)) {
    contents.outputs.push_back({name, tensor.dtype(), tensor.dims(), {recipient}});
    results.push_back(tensor);
  }
  const plan::Trace traced = plan::trace(results);
  for (int index = 0; index < traced.program.input_count; ++index)
    contents.inputs.push_back(inputs.at(traced.nodes[index].get()));
  contents.program = traced.program;
  return PlanAccess::wrap(std::move(contents));
}

Plan plan_of(const Query& query, const std::string& recipient) {
  const std::string text = query_to_json(query);
  return with_notes(plan_of(query_from_json(text), opened_table, recipient), {{query_note, text}});
}

std::optional<CheckedQuery> query_in(const Plan& plan) {
  const auto note = plan.notes().find(query_note);
  if (note == plan.notes().end()) return std::nullopt;
  CheckedQuery checked{query_from_json(note->second), {}};
  const auto outputs = [&](const Relation& result) {
    return opened_table(checked.result = result);
  };
  const std::vector<std::string>& recipients = plan.outputs().at(0).recipients;
  require(!recipients.empty() && plan_of(checked.query, outputs, recipients[0]).to_json() ==
                                     with_notes(plan, {}).to_json(),
          "the plan does not compute the query that it names; make it again, with this version of "
          "Tercet");
  return checked;
}

std::string table_of_part(const std::string& name) {
  return name.substr(0, name.find('.', name.rfind('/') + 1));
}

}  // namespace tercet::tables
