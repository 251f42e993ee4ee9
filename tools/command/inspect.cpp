#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/dtype.h"
#include "base/shapes.h"
#include "base/text.h"
#include "party/training/step.h"
#include "plan/contents.h"
#include "support/input_files.h"
#include "support/model_plan.h"
#include "support/table_text.h"
#include "worker/policy.h"
#include "worker/proposal.h"
#include "worker_arguments.h"

namespace tercet::command {
namespace {

/// Whole and exact, however many there are: one number can single out one person.
std::string listed(const Array& values) {
  if (is_floating(values.dtype()))
    return fmt::format("[{}]", fmt::join(values.astype(DType::float64).to_vector<double>(), ", "));
  if (values.dtype() == DType::uint64)
    return fmt::format("[{}]", fmt::join(values.to_vector<std::uint64_t>(), ", "));
  return fmt::format("[{}]",
                     fmt::join(values.astype(DType::int64).to_vector<std::int64_t>(), ", "));
}

/// In a long list it is easy to miss that most numbers are 0.
std::string count_of_zeros(const Array& values) {
  constexpr std::int64_t longest_short_list = 16;
  if (values.size() <= longest_short_list) return "";
  return fmt::format(
      " ({} of {} numbers are not 0)",
      values.size() - std::ranges::count(values.astype(DType::float64).to_vector<double>(), 0.0),
      values.size());
}

std::string describe_step(const plan::Instruction& instruction) {
  std::string text(instruction.op->name);
  if (const std::optional<Array>& values = instruction.attributes.values)
    text += count_of_zeros(*values) + ' ' + listed(*values);
  std::vector<std::string> operands;
  operands.reserve(instruction.operands.size());
  for (const int operand : instruction.operands) operands.push_back(fmt::format("#{}", operand));
  if (!operands.empty()) text += " of " + in_words(operands);
  for (const auto& [name, list] : instruction.attributes.lists)
    text += fmt::format(", {} [{}]", name, fmt::join(list, ", "));
  return fmt::format("{}: {} {}", text, name_of(instruction.type.dtype),
                     to_string(instruction.type.dims));
}

void print_inputs(const Plan& plan) {
  fmt::print("\nInputs\n");
  for (int id = 0; const Plan::Input& input : plan.inputs()) {
    const std::optional<std::string> version = worker::version_of(plan, input);
    fmt::print("  #{} {}, {}\n", id++, describe_tensor(input.name, input.dtype, input.dims),
               version ? fmt::format("which {} publishes as {}, version {}", shown(input.owner),
                                     shown(worker::published_name(input)), shown(*version))
               : input.kind == Plan::Input::Kind::public_value
                   ? "which is public, and is given for each run"
               : input.owner.empty() ? "which starts as zeros"
               : training::is_step(plan)
                   ? "from " + shown(input.owner)
                   : fmt::format("which {} chooses for each run", shown(input.owner)));
  }
  fmt::print("{}", describe_columns(plan));
}

void print_outputs(const Plan& plan) {
  const plan::Program& program = PlanAccess::program(plan);
  std::vector<committee::Label> owners;
  for (const Plan::Input& input : plan.inputs())
    owners.push_back(input.owner.empty() ? committee::Label()
                                         : committee::Label{{{input.owner, input.owner}}});
  const std::vector<committee::Label> labels = committee::labels_of(program, owners);
  fmt::print("\nOutputs\n");
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const Plan::Output& output = plan.outputs()[i];
    std::vector<std::string> sources;
    for (const committee::Source& source : labels[i]) sources.push_back(shown(source.owner.name));
    fmt::print("  {} learn{} #{} as {}, which derives from {}\n",
               output.recipients.empty() ? "nobody" : shown(in_words(output.recipients)),
               output.recipients.size() <= 1 ? "s" : "", program.results[i],
               describe_tensor(output.name, output.dtype, output.dims),
               sources.empty() ? "no input" : "the inputs of " + in_words(sources));
  }
}

void print_instructions(const Plan& plan) {
  const plan::Program& program = PlanAccess::program(plan);
  print_inputs(plan);
  fmt::print("\nComputation, on shares\n");
  for (int id = program.input_count; id < std::ssize(program.instructions); ++id)
    fmt::print("  #{} = {}\n", id, describe_step(program.instructions[id]));
  print_outputs(plan);
}

/// The parts of a query's table have the same notes, which then stand once.
void print_binding(const Plan& plan, bool is_query) {
  if (worker::is_proposed_with_guard(plan))
    fmt::print(
        "  The client also learns the guard's bit: whether all values kept to their ranges.\n");
  if (!worker::is_proposal(plan)) {
    fmt::print(
        "\nIt is tied to no committee. It can run as an agreed job, but workers approve only\n"
        "what `tercet propose` makes of it.\n");
    return;
  }
  fmt::print("\nWorkers run it only with\n");
  for (std::string last; const auto& [key, text] : plan.notes()) {
    if (!key.starts_with(worker::bound_prefix)) continue;
    std::string subject = key.substr(worker::bound_prefix.size());
    if (is_query && subject.find('/') != std::string::npos)
      subject = tables::table_of_part(subject);
    const std::string line = fmt::format("  {}: {}\n", shown(subject), shown(text));
    if (std::exchange(last, line) != line) fmt::print("{}", line);
  }
  const auto has_batch = [](const Plan::Input& input) { return is_batched(input.dims); };
  if (!worker::batch_of(plan) && std::ranges::any_of(plan.inputs(), has_batch))
    fmt::print("\nThe client chooses the batch size, so each row of a batch takes one run.\n");
  std::set<std::string_view> named;
  for (const Plan::Input& input : plan.inputs()) {
    for (const Dim& dim : input.dims) {
      if (dim.is_open() && !dim.batched() && named.insert(dim.name()).second)
        fmt::print(
            "\nUnless your data shows the size {}, the client chooses it, and it multiplies the "
            "runs that are taken.\n",
            dim.name());
    }
  }
  fmt::print(
      "\nTo approve it, add this to your worker's file:\n\n"
      "[[approval]]\nplan = \"{}\"\nruns = 1\n",
      plan.sha256());
}

}  // namespace

void inspect(const InspectArguments& arguments) {
  const Plan plan = Plan::load(arguments.plan);
  const std::optional<tables::CheckedQuery> query = tables::query_in(plan);
  fmt::print("SHA-256: {}\n", plan.sha256());
  if (training::is_step(plan))
    fmt::print("\nA training step, which `tercet party` repeats\n{}", describe_flow(plan));
  if (query) {
    fmt::print("{}", describe_query(*query, plan.outputs()[0].recipients[0]));
  } else {
    print_instructions(plan);
  }
  if (!training::is_step(plan)) print_binding(plan, query.has_value());
}

}  // namespace tercet::command
