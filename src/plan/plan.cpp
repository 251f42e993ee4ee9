#include "tercet/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "plan/chunks.h"
#include "plan/contents.h"
#include "plan/graph.h"
#include "tercet/operations.h"

namespace tercet {
namespace {

/// Names are shown to every role, so they must not be able to drive a terminal.
void require_name(const std::string& name, const char* what) {
  const auto is_control = [](unsigned char c) { return c < 0x20 || c == 0x7f; };
  require(!name.empty() && name.size() <= 1024 && std::ranges::none_of(name, is_control),
          "the name of {} must have 1 to 1024 characters, and no control character", what);
}

Dims substitute(const Dims& dims, Dim batch) {
  Dims result;
  for (const Dim& dim : dims) {
    const std::int64_t size = at_batch({dim}, batch.factor())[0];
    result.push_back(dim.batched() && batch.batched() ? Dim::batch(size) : Dim(size));
  }
  return result;
}

/// The batch size as the first argument that has one shows it.
Dim batch_of(const std::vector<Plan::Input>& inputs, const std::vector<Tensor>& arguments) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Dims& given = arguments[i].dims();
    for (std::size_t axis = 0; axis < std::min(given.size(), inputs[i].dims.size()); ++axis) {
      if (!inputs[i].dims[axis].batched()) continue;
      const std::int64_t size = given[axis].factor() / inputs[i].dims[axis].factor();
      return given[axis].batched() ? Dim::batch(size) : Dim(size);
    }
  }
  return Dim::batch();
}

}  // namespace

const std::vector<Plan::Input>& Plan::inputs() const { return contents_->inputs; }

const std::vector<Plan::Output>& Plan::outputs() const { return contents_->outputs; }

const std::map<std::string, std::string>& Plan::notes() const { return contents_->notes; }

bool Plan::has_independent_rows() const { return plan::has_independent_rows(contents_->program); }

std::vector<Tensor> Plan::apply(const std::vector<Tensor>& arguments) const {
  require(arguments.size() == inputs().size(), "the plan has {} input(s), but {} were given",
          inputs().size(), arguments.size());
  const Dim batch = batch_of(inputs(), arguments);
  const plan::Program& program = contents_->program;
  std::vector<int> uses = plan::count_uses(program);
  std::vector<std::optional<Tensor>> values;  // a session keeps what has a handle
  for (const plan::Instruction& instruction : program.instructions) {
    const plan::Type type{instruction.type.dtype, substitute(instruction.type.dims, batch)};
    if (instruction.is("input")) {
      const Input& input = inputs()[values.size()];
      const Tensor& given = arguments[values.size()];
      require(given.dims() == type.dims && casts_safely(given.dtype(), type.dtype),
              "input \"{}\" is {} {}, but it must be {} {}", input.name, name_of(given.dtype()),
              to_string(given.dims()), name_of(input.dtype), to_string(input.dims));
      values.emplace_back(astype(given, type.dtype));
      continue;
    }
    std::vector<Tensor> operands;
    for (const int operand : instruction.operands) {
      operands.push_back(values[operand].value());
      if (--uses[operand] == 0) values[operand].reset();
    }
    values.emplace_back(plan::record(instruction.op->name, operands, instruction.attributes, type));
  }
  std::vector<Tensor> results;
  results.reserve(program.results.size());
  for (const int result : program.results) results.push_back(values[result].value());
  return results;
}

NamedTensors Plan::call(const NamedTensors& arguments, NamedTensors& state) const {
  for (const auto& [name, value] : arguments) {
    require(std::ranges::count(inputs(), name, &Input::name) == 1, "the plan has no input \"{}\"",
            name);
    require(!state.contains(name), "\"{}\" is given both as an argument and as state", name);
  }
  std::vector<Tensor> given;
  for (const Input& input : inputs()) {
    const NamedTensors& source = state.contains(input.name) ? state : arguments;
    require(source.contains(input.name), "input \"{}\" was not given", input.name);
    given.push_back(source.at(input.name));
  }
  const std::vector<Tensor> values = apply(given);
  NamedTensors results;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& name = outputs()[i].name;
    (state.contains(name) ? state : results).insert_or_assign(name, values[i]);
  }
  return results;
}

Plan Plan::trace(const std::vector<Input>& inputs,
                 const std::function<NamedTensors(const NamedTensors&)>& function,
                 const std::vector<std::string>& recipients) {
  PlanBuilder builder;
  NamedTensors placeholders;
  for (const Input& input : inputs)
    placeholders.emplace(input.name,
                         builder.input(input.name, input.dtype, input.dims, input.owner));
  for (const auto& [name, value] : function(placeholders)) {
    const auto state = std::ranges::find(inputs, name, &Input::name);
    if (state == inputs.end()) {
      builder.output(name, value, recipients);
      continue;
    }
    require(value.dims() == state->dims && casts_safely(value.dtype(), state->dtype),
            "the state \"{}\" is {} {}, but its next value is {} {}", name, name_of(state->dtype),
            to_string(state->dims), name_of(value.dtype()), to_string(value.dims()));
    builder.output(name, astype(value, state->dtype), {state->owner});
  }
  return builder.build();
}

struct PlanBuilder::Draft {
  std::shared_ptr<const plan::TensorOwner> home = std::make_shared<plan::TensorOwner>();
  PlanAccess::Contents contents;
  std::vector<Tensor> inputs, outputs;
  std::set<std::string> input_names, output_names;
};

PlanBuilder::PlanBuilder() : draft_(std::make_unique<Draft>()) {}
PlanBuilder::PlanBuilder(PlanBuilder&& other) noexcept = default;
PlanBuilder& PlanBuilder::operator=(PlanBuilder&& other) noexcept = default;
PlanBuilder::~PlanBuilder() = default;

Tensor PlanBuilder::input(const std::string& name, DType dtype, const Dims& dims,
                          const std::string& owner) {
  require_name(name, "an input");
  require_name(owner, "an input's owner");
  Tensor input = plan::make_input(draft_->home, {dtype, dims});
  require(draft_->input_names.insert(name).second, "the plan already has an input \"{}\"", name);
  draft_->contents.inputs.push_back({name, dtype, dims, owner});
  draft_->inputs.push_back(input);
  return input;
}

void PlanBuilder::output(const std::string& name, const Tensor& value,
                         const std::vector<std::string>& recipients) {
  require_name(name, "an output");
  for (const std::string& recipient : recipients) require_name(recipient, "a recipient");
  require(!recipients.empty() &&
              std::set(recipients.begin(), recipients.end()).size() == recipients.size(),
          "output \"{}\" needs one or more recipients, each named once", name);
  const auto& home = TensorAccess::node(value)->home;
  require(!home || home == draft_->home, "output \"{}\" belongs to another plan, or to a session",
          name);
  require(draft_->output_names.insert(name).second, "the plan already has an output \"{}\"", name);
  draft_->contents.outputs.push_back({name, value.dtype(), value.dims(), recipients});
  draft_->outputs.push_back(value);
}

void PlanBuilder::note(const std::string& key, const std::string& text) {
  require_name(key, "a note");
  draft_->contents.notes[key] = text;
}

Plan PlanBuilder::build() const {
  require(!draft_->outputs.empty(), "a plan needs at least one output");
  PlanAccess::Contents contents = draft_->contents;
  contents.program = plan::trace(draft_->outputs, draft_->inputs).program;
  const auto open = [](const auto& item) { return is_batched(item.dims); };
  require(std::ranges::any_of(contents.inputs, open) ||
              std::ranges::none_of(contents.program.instructions, open, &plan::Instruction::type),
          "the plan uses the batch size, but none of its inputs shows it");
  return PlanAccess::wrap(std::move(contents));
}

}  // namespace tercet
