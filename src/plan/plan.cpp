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
#include "plan/passes.h"
#include "tercet/operations.h"

namespace tercet {
namespace {

/// Names are shown to every role, so they must not be able to drive a terminal.
void require_name(const std::string& name, const char* what) {
  const auto is_control = [](unsigned char c) { return c < 0x20 || c == 0x7f; };
  require(!name.empty() && name.size() <= 1024 && std::ranges::none_of(name, is_control),
          "the name of {} must have 1 to 1024 characters, and no control character", what);
}

using Kind = Plan::Input::Kind;

/// What each open size of a plan stands for, as the first argument that has it shows it.
class Substitution {
 public:
  Substitution(const std::vector<Plan::Input>& inputs, const std::vector<Tensor>& arguments) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Dims& given = arguments[i].dims();
      for (std::size_t axis = 0; axis < std::min(given.size(), inputs[i].dims.size()); ++axis) {
        const Dim& dim = inputs[i].dims[axis];
        if (dim.is_open())
          sizes_.try_emplace(dim.name(),
                             given[axis].with_factor(given[axis].factor() / dim.factor()));
      }
    }
  }

  plan::Type operator()(plan::Type type) const {
    for (Dim& dim : type.dims) {
      const auto size = sizes_.find(dim.name());
      if (size != sizes_.end())
        dim = size->second.with_factor(element_count({dim.factor(), size->second.factor()}));
    }
    return type;
  }

 private:
  std::map<std::string_view, Dim> sizes_;
};

std::set<std::string_view> open_sizes_of(std::span<const plan::Instruction> instructions) {
  std::set<std::string_view> names;
  for (const plan::Instruction& instruction : instructions) {
    for (const Dim& dim : instruction.type.dims) {
      if (dim.is_open()) names.insert(dim.name());
    }
  }
  return names;
}

[[noreturn]] void refuse_next_value(const Plan::Input& state, DType dtype, const Dims& dims) {
  refuse("the state \"{}\" is {} {}, but its next value is {} {}", state.name, name_of(state.dtype),
         to_string(state.dims), name_of(dtype), to_string(dims));
}

/// An input is a state if an output has its name and its type.
void mark_states(PlanAccess::Contents& contents) {
  std::map<std::string_view, const Plan::Output*> outputs;
  for (const Plan::Output& output : contents.outputs) outputs[output.name] = &output;
  for (Plan::Input& input : contents.inputs) {
    if (input.kind == Kind::public_value) continue;
    const Plan::Output* next = outputs[input.name];
    const bool is_state = next != nullptr && next->dtype == input.dtype && next->dims == input.dims;
    require(next != nullptr || !input.owner.empty(),
            "the state {:?} has no next value; give it one with `update`", input.name);
    if (next != nullptr && !is_state && input.kind == Kind::state)
      refuse_next_value(input, next->dtype, next->dims);
    input.kind = is_state ? Kind::state : Kind::secret;
    if (is_state) outputs.erase(input.name);
  }
  for (const auto& [name, output] : outputs)
    require(output == nullptr || !output->recipients.empty(),
            "output \"{}\" is no state's next value, and so needs one or more recipients", name);
}

}  // namespace

const std::vector<Plan::Input>& Plan::inputs() const { return contents_->inputs; }

const std::vector<Plan::Output>& Plan::outputs() const { return contents_->outputs; }

const std::map<std::string, std::string>& Plan::notes() const { return contents_->notes; }

bool Plan::has_independent_rows() const {
  Sizes others;  // at a size of 1, an axis could pass the batch's unseen
  for (const std::string_view name : open_sizes_of(contents_->program.instructions))
    others.emplace(name, 2);
  return plan::has_independent_rows(plan::fix_all_but_batch(contents_->program, others));
}

Plan Plan::with_sizes(const Sizes& sizes) const {
  const std::set<std::string_view> open = open_sizes_of(contents_->program.instructions);
  for (const auto& [name, size] : sizes)
    require(open.contains(name), "the plan has no open size {:?}", name);
  Contents contents = *contents_;
  contents.program = plan::fix_sizes(std::move(contents.program), sizes);
  for (Input& input : contents.inputs) input.dims = tercet::with_sizes(input.dims, sizes);
  for (Output& output : contents.outputs) output.dims = tercet::with_sizes(output.dims, sizes);
  return PlanAccess::wrap(std::move(contents));
}

std::vector<Tensor> Plan::apply(const std::vector<Tensor>& arguments) const {
  require(arguments.size() == inputs().size(), "the plan has {} input(s), but {} were given",
          inputs().size(), arguments.size());
  const Substitution substituted(inputs(), arguments);
  const plan::Program& program = contents_->program;
  std::vector<int> uses = plan::count_uses(program);
  std::vector<std::optional<Tensor>> values;  // a session keeps what has a handle
  std::map<int, std::vector<Tensor>> further;
  for (const plan::Instruction& instruction : program.instructions) {
    const plan::Type type = substituted(instruction.type);
    if (std::ssize(values) < program.input_count) {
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
    if (instruction.is("result")) {  // a session may have run its instruction by now
      values.emplace_back(
          further.at(instruction.operands[0]).at(instruction.attributes.number("index") - 1));
      continue;
    }
    plan::Results<Tensor> results =
        plan::record_all(instruction.op->name, operands, instruction.attributes, type);
    if (!results.further.empty()) further[static_cast<int>(values.size())] = results.further;
    values.emplace_back(std::move(results.first));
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
  for (const Input& input : inputs) placeholders.emplace(input.name, plan::declare(builder, input));
  for (const auto& [name, value] : function(placeholders)) {
    const auto state = std::ranges::find(inputs, name, &Input::name);
    if (state == inputs.end()) {
      builder.output(name, value, recipients);
      continue;
    }
    if (value.dims() != state->dims || !casts_safely(value.dtype(), state->dtype))
      refuse_next_value(*state, value.dtype(), value.dims());
    builder.update(name, astype(value, state->dtype),
                   state->owner.empty() ? std::vector<std::string>() : std::vector{state->owner});
  }
  return builder.build();
}

struct PlanBuilder::Draft {
  std::shared_ptr<const plan::TensorOwner> home = std::make_shared<plan::TensorOwner>();
  PlanAccess::Contents contents;
  std::vector<Tensor> inputs, outputs;
  std::set<std::string> input_names, output_names;

  Tensor add(const Plan::Input& input) {
    require_name(input.name, "an input");
    if (input.kind == Kind::secret || !input.owner.empty())
      require_name(input.owner, "an input's owner");
    Tensor tensor = plan::make_input(home, {input.dtype, input.dims});
    require(input_names.insert(input.name).second, "the plan already has an input \"{}\"",
            input.name);
    contents.inputs.push_back(input);
    inputs.push_back(tensor);
    return tensor;
  }
};

PlanBuilder::PlanBuilder() : draft_(std::make_unique<Draft>()) {}
PlanBuilder::PlanBuilder(PlanBuilder&& other) noexcept = default;
PlanBuilder& PlanBuilder::operator=(PlanBuilder&& other) noexcept = default;
PlanBuilder::~PlanBuilder() = default;

Tensor PlanBuilder::input(const std::string& name, DType dtype, const Dims& dims,
                          const std::string& owner) {
  return draft_->add({name, dtype, dims, owner, Kind::secret});
}

Tensor PlanBuilder::public_input(const std::string& name, DType dtype, const Dims& dims) {
  return draft_->add({name, dtype, dims, "", Kind::public_value});
}

Tensor PlanBuilder::state(const std::string& name, DType dtype, const Dims& dims,
                          const std::string& owner) {
  return draft_->add({name, dtype, dims, owner, Kind::state});
}

Tensor plan::declare(PlanBuilder& builder, const Plan::Input& input) {
  const auto& [name, dtype, dims, owner, kind] = input;
  if (kind != Kind::public_value)
    return kind == Kind::state ? builder.state(name, dtype, dims, owner)
                               : builder.input(name, dtype, dims, owner);
  require(owner.empty(), "input \"{}\" is public, and so has no owner", name);
  return builder.public_input(name, dtype, dims);
}

void PlanBuilder::output(const std::string& name, const Tensor& value,
                         const std::vector<std::string>& recipients) {
  require(!recipients.empty(), "output {:?} needs one or more recipients, each named once", name);
  update(name, value, recipients);
}

void PlanBuilder::update(const std::string& name, const Tensor& next,
                         const std::vector<std::string>& recipients) {
  require_name(name, "an output");
  for (const std::string& recipient : recipients) require_name(recipient, "a recipient");
  require(std::set(recipients.begin(), recipients.end()).size() == recipients.size(),
          "output \"{}\" needs one or more recipients, each named once", name);
  const auto& home = TensorAccess::node(next)->home;
  require(!home || home == draft_->home, "output \"{}\" belongs to another plan, or to a session",
          name);
  require(draft_->output_names.insert(name).second, "the plan already has an output \"{}\"", name);
  draft_->contents.outputs.push_back({name, next.dtype(), next.dims(), recipients});
  draft_->outputs.push_back(next);
}

void PlanBuilder::note(const std::string& key, const std::string& text) {
  require_name(key, "a note");
  draft_->contents.notes[key] = text;
}

Plan PlanBuilder::build() const {
  require(!draft_->outputs.empty(), "a plan needs at least one output");
  PlanAccess::Contents contents = draft_->contents;
  contents.program = plan::trace(draft_->outputs, draft_->inputs).program;
  mark_states(contents);
  const std::span<const plan::Instruction> all = contents.program.instructions;
  const std::set<std::string_view> shown = open_sizes_of(all.first(contents.inputs.size()));
  for (const std::string_view name : open_sizes_of(all))
    require(shown.contains(name), "the plan uses the {} size, but none of its inputs shows it",
            name);
  return PlanAccess::wrap(std::move(contents));
}

}  // namespace tercet
