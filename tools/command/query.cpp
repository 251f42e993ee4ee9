// A client runs plans: propose and query.

#include <algorithm>
#include <optional>

#include "base/require.h"
#include "base/text.h"
#include "io/array_files.h"
#include "support/input_files.h"
#include "support/model_plan.h"
#include "support/named_values.h"
#include "support/result_files.h"
#include "tables/query/plans.h"
#include "tercet/session.h"
#include "worker/proposal.h"
#include "worker_arguments.h"

namespace tercet::command {
namespace {

Saved served_as(Session& session, const std::string& name) {
  const std::vector<Saved> all = session.saved();
  const auto found = std::ranges::find(all, name, &Saved::name);
  if (found == all.end() || found->outputs.empty()) session.query(name, {});  // the workers say why
  require(found != all.end(), "{} has only just been served; try again", name);
  return *found;
}

/// What the client brings to a plan, and gets from it.
Saved ports_of(const Plan& plan) {
  Saved ports{};
  for (const Plan::Input& input : plan.inputs()) {
    if (!worker::version_of(plan, input))
      ports.inputs.push_back({input.name, input.dtype, input.dims});
  }
  for (const Plan::Output& output : plan.outputs())
    ports.outputs.push_back({output.name, output.dtype, output.dims});
  return ports;
}

void query_table(Session& session, const Plan& plan, const QueryArguments& arguments) {
  const std::string file = arguments.outputs.at(0),
                    extension = lower_case(std::filesystem::path(file).extension().string());
  require(arguments.outputs.size() == 1 && (extension == ".csv" || extension == ".tsv"),
          "the plan gives a table, so give one --output whose name ends in .csv or .tsv");
  require(arguments.inputs.empty() && ports_of(plan).inputs.empty(),
          "this command brings no table to a query; run it with `reveal`, in the program that has "
          "the table");
  require_safe_to_write({file}, {arguments.session, arguments.key, arguments.plan});
  require_writable(file);
  tables::query_in(plan);  // before a run is spent
  const ClearTable table = Table::result_of(plan, session.run(plan)).value();
  ResultFiles results;
  results.add(file, to_csv(table, extension == ".tsv" ? '\t' : ','));
  results.commit();
}

}  // namespace

void propose(const ProposeArguments& arguments) {
  require_safe_to_write({arguments.proposal}, {arguments.plan, arguments.session, arguments.key});
  const Plan plan = load_ordinary_plan(arguments.plan);
  Session session = Session::connect({arguments.session, arguments.key});
  const Plan proposal = session.propose(plan);
  for (const Plan::Input& input : plan.inputs()) {
    require(
        input.owner.empty() || input.owner == session.name() || worker::version_of(proposal, input),
        "{} publishes nothing called {}; `search` lists what there is, and an input that you "
        "bring must belong to {}",
        input.owner, worker::published_name(input), session.name());
  }
  proposal.save(arguments.proposal);
  fmt::print("Wrote {}. Give it to the owners of its inputs, for `tercet inspect`.\nSHA-256: {}\n",
             arguments.proposal, proposal.sha256());
}

void query(const QueryArguments& arguments) {
  require(arguments.name.empty() != arguments.plan.empty(),
          "give the NAME of a served model, or else --plan FILE; see `tercet query --help`");
  std::optional<Plan> plan;
  if (!arguments.plan.empty()) plan = load_ordinary_plan(arguments.plan);
  Session session = Session::connect({arguments.session, arguments.key});
  if (plan && !worker::is_proposal(*plan)) plan = session.propose(*plan);
  if (plan && plan->notes().contains(tables::query_note))
    return query_table(session, *plan, arguments);
  const Saved ports = plan ? ports_of(*plan) : served_as(session, arguments.name);

  std::map<std::string, std::string> notes = plan ? plan->notes() : ports.encodings;
  for (const auto& [input, line] : ports.columns) notes[io::columns_note + input] = line;
  const InputFiles inputs({"--input", "input", names_of(ports.inputs)}, arguments.inputs,
                          arguments.columns, notes);
  const NamedOption output = {"--output", "output", names_of(ports.outputs)};
  // An approved plan has only so many runs, so none of its outputs may be lost.
  const NamedValues outputs =
      plan ? output.all_files(arguments.outputs) : output.files(arguments.outputs);
  require_safe_to_write(
      values_and(outputs, {}),
      values_and(inputs.files(), {arguments.session, arguments.key, arguments.plan}));
  for (const Saved::Port& port : ports.outputs) {
    if (outputs.contains(port.name)) io::require_output_file(outputs.at(port.name), port.dims);
  }
  NamedArrays arrays;
  for (const Saved::Port& port : ports.inputs)
    arrays[port.name] = inputs.read(port.name, port.dtype, port.dims).values;

  if (plan) return ResultFiles(outputs, session.run(*plan, arrays), notes).commit();
  const Answer answer = session.query(arguments.name, arrays);
  ResultFiles(outputs, answer, notes).commit();
  fmt::print("Version {} of {} answered.\n", answer.version, arguments.name);
}

}  // namespace tercet::command
