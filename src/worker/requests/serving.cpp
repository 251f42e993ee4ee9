// Served plans: their versions, and queries.

#include <algorithm>

#include "base/dtype.h"
#include "base/encodings.h"
#include "base/require.h"
#include "base/text.h"
#include "io/columns.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "worker/executor.h"
#include "worker/ports.h"

namespace tercet::worker {
namespace {

/// State is a fixed part of the plan's inputs.
void require_state_of(const Plan& plan, const std::vector<committee::SavedTensor>& tensors) {
  std::map<std::string, const Plan::Input*> inputs;
  for (const Plan::Input& input : plan.inputs()) {
    require(
        input.kind != Plan::Input::Kind::public_value,
        "input \"{}\" is public, which a served plan's may not be; make it a constant or a secret",
        input.name);
    inputs[input.name] = &input;
  }
  for (const committee::SavedTensor& tensor : tensors) {
    const Port& port = tensor.port;
    require(inputs.contains(port.name), "the plan has no input \"{}\"", port.name);
    const Plan::Input& input = *inputs.at(port.name);
    require(input.dtype == port.dtype && input.dims == port.dims,
            "the state \"{}\" is {} {}, but it must be {} {}", port.name, name_of(port.dtype),
            to_string(port.dims), name_of(input.dtype), to_string(input.dims));
    inputs[port.name] = nullptr;
  }
  for (const Plan::Output& output : plan.outputs()) {
    require(!inputs.contains(output.name) || inputs.at(output.name) != nullptr,
            "the plan changes its state \"{}\", which a served plan may not; use `Plan::call`",
            output.name);
  }
}

std::string describe(const std::vector<Port>& ports) {
  std::vector<std::string> texts;
  texts.reserve(ports.size());
  for (const Port& port : ports)
    texts.push_back(fmt::format("{}: {} {}", port.name, name_of(port.dtype), to_string(port.dims)));
  return printable(in_words(texts), 400);
}

/// Clients name inputs and outputs, so their order is free.
void require_same_ports(const committee::Saved& old, const char* verb,
                        const std::vector<Port>& before, const std::vector<Port>& after) {
  require(std::ranges::is_permutation(before, after),
          "{0} {1} {2}, which its clients rely on, and the new version {1} {3}; serve it under "
          "another name, or `erase` {0} first",
          old.name, verb, describe(before), describe(after));
}

}  // namespace

/// Gives a plan that is about to be served its version, and the one that it replaces as its
/// standby.
void Executor::make_next_version(committee::Saved& saved, bool keeps_readers) const {
  require_state_of(saved.plan.value(), saved.tensors);
  plan::generation::steps_of(saved.plan.value());  // or refuse it
  const committee::ShareStore::Entry& old = finding_.saved;
  if (!old) {
    saved.version = finding_.next.epoch;  // 1, or above any that a store still has
    return;
  }
  require_same_ports(*old, "takes", old->inputs(), saved.inputs());
  require_same_ports(*old, "gives", old->outputs(), saved.outputs());
  require(encoding_notes(old->plan.value().notes()) == encoding_notes(saved.plan->notes()),
          "{0} encodes its inputs or outputs in another way; serve this under another name, or "
          "`erase` {0} first",
          old->name);
  for (const auto& [input, line] : old->columns()) {
    const io::Names before = io::parse_names(line);
    require(std::ranges::equal(before, io::recorded_columns(saved.plan->notes(), input), {},
                               io::normal_name, io::normal_name),
            "{0} takes the columns {1}, which its clients rely on; name the same for the new "
            "version, or serve it under another name, or `erase` {0} first",
            old->name, io::listed(before));
  }
  saved.version = std::max(old->version, old->standby ? old->standby->version : 0) + 1;
  saved.standby = committee::Standby{old->version, old->plan, old->tensors};
  if (keeps_readers) saved.readers = old->readers;
}

Executor::Work Executor::prepare(const Rollback& request) {
  const committee::Saved& saved = *found();
  if (!saved.plan && saved.standby && request.version == 0) {
    return [this, next = saved]() mutable {
      std::swap(next.tensors, next.standby.value().tensors);
      const std::string change = fmt::format("rolled {} back", next.name);
      commit(std::move(next), change);
    };
  }
  require(saved.plan.has_value(), "{} is {}, and only a served model has versions", saved.name,
          saved.kind());
  const std::int64_t other = saved.standby ? saved.standby->version : 0;
  require(request.version != saved.version, "version {} of {} is served already", saved.version,
          saved.name);
  require(request.version == 0 || request.version == other,
          "the workers do not keep version {} of {}; serve it again", request.version, saved.name);
  require(other != 0 && (request.version != 0 || other < saved.version),
          "version {} of {} is served, and the workers keep no earlier one{}", saved.version,
          saved.name, other == 0 ? "" : fmt::format("; name version {} to serve that", other));
  return [this, next = saved]() mutable {
    committee::Standby& standby = next.standby.value();
    std::swap(next.version, standby.version);
    std::swap(next.plan, standby.plan);
    std::swap(next.tensors, standby.tensors);
    const std::string change = fmt::format("rolled {} back from version {} to version {}",
                                           next.name, standby.version, next.version);
    commit(std::move(next), change);
  };
}

Executor::Use Executor::use_of_served(const std::string& name) const {
  const committee::ShareStore::Entry& saved = found();
  require(saved->plan.has_value(), "{} is not served; `load` it instead", name);
  const bool is_owner = saved->owner.key == client_.key;
  require(is_owner || policy().is_among(saved->readers, client_),
          "{0} may not query {1}; ask {2} to serve it to {0}", client_.name, name,
          saved->owner.name);
  Label label{{client_}};
  for (const committee::SavedTensor& tensor : saved->tensors)
    label.insert(tensor.label.begin(), tensor.label.end());
  policy().require_committee(label, committee_);
  policy().require_reader(committee::without(label, saved->owner), client_);

  const auto known = served_.find(name);
  const double known_bytes = known == served_.end() ? 0 : known->second->bytes;
  const bool is_loaded = known != served_.end() && known->second->saved == saved;
  const auto model = is_loaded ? known->second : std::make_shared<Served>(served(saved));
  return {model, is_loaded, is_owner, label, held_bytes_ - known_bytes + model->bytes};
}

/// `inputs` is called only once the limits allow what it makes.
void Executor::require_runnable(const Use& use, const plan::Program& program,
                                const std::function<std::vector<RoleTensor>()>& inputs,
                                std::int64_t batch) const {
  try {
    limits().require_room(roster(), program, batch, use.held_bytes);
    runtime::Runner::check(roster(), program, inputs(), {{.batch = batch}});
  } catch (const Error& error) {
    if (use.is_owner) throw;
    // The cause tells of the model's size and steps.
    const committee::Saved& saved = *use.model->saved;
    state_.notice(fmt::format("{} cannot query {}: {}", client_.name, saved.name, error.what()));
    require(use.model->steps.empty(),
            "{} cannot run within the workers' memory, limits and settings; ask {}, who can see "
            "the cause",
            saved.name, saved.owner.name);
    refuse(
        "{} cannot run on a batch of {} within the workers' memory, limits and settings; try a "
        "smaller batch, or ask {}, who can see the cause",
        saved.name, batch, saved.owner.name);
  }
}

/// Loads the plan's state unless the session has it. The client sees no progress of the result.
plan::Evaluation Executor::begin(const Use& use, const plan::Program& program, std::int64_t batch) {
  const committee::Saved& saved = *use.model->saved;
  for (const committee::SavedTensor& tensor : saved.tensors) {
    if (!use.is_loaded) use.model->state[tensor.port.name] = client_tensors_.load(tensor);
  }
  hides_costs_ = !use.is_owner;
  reply_.version = saved.version;
  served_[saved.name] = use.model;
  held_bytes_ = use.held_bytes;
  plan::Evaluation evaluation = evaluation_of(program, batch);
  evaluation.on_progress = [this](double /*done*/) { options_.on_progress(0); };
  return evaluation;
}

Executor::Work Executor::prepare(const Query& request) {
  const Use use = use_of_served(request.name);
  const Served& model = *use.model;
  const Plan& plan = model.saved->plan.value();
  require(model.steps.empty(), "{} generates text; use `tercet generate`", request.name);
  require(request.inputs == model.saved->inputs() && request.outputs == model.saved->outputs(),
          "{} has other inputs or outputs now", request.name);
  require_sizes_of(plan, request.sizes);
  std::vector<plan::Type> types;
  std::vector<RoleTensor> inputs;
  for (const Plan::Input& input : plan.inputs()) {
    const auto state = model.state.find(input.name);
    if (state == model.state.end()) types.push_back(type_at(input, request.sizes));
    inputs.push_back(state == model.state.end() ? runtime::Runner::blank(roster(), types.back())
                                                : state->second);
  }
  require_data(types, client_tensors_.entrance());
  const std::int64_t batch = batch_in(request.sizes);
  const plan::Program program = plan::fix_all_but_batch(model.program, request.sizes);
  require_runnable(
      use, program, [&] { return inputs; }, batch);

  return [this, &request, &model, &plan, use, inputs, program, batch]() mutable {
    const plan::Evaluation evaluation = begin(use, program, batch);
    auto data = data_->begin();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto state = model.state.find(plan.inputs()[i].name);
      inputs[i] =
          state != model.state.end()
              ? state->second
              : client_tensors_.take_input(inputs[i].type, *data++, Checked::where_it_matters);
    }
    answer(program, std::move(inputs), evaluation,
           {"query", client_, client_, outputs_at(plan, request.sizes), use.label, request.name,
            false, model.saved->version});
  };
}

Executor::Served Executor::served(const committee::ShareStore::Entry& saved) const {
  Served model{saved, plan::optimize(PlanAccess::program(saved->plan.value())), {}, 0};
  for (const committee::SavedTensor& tensor : saved->tensors) {
    model.state[tensor.port.name] =
        runtime::Runner::blank(roster(), {tensor.port.dtype, tensor.port.dims});
    model.bytes += held_bytes(roster(), tensor.port.dims);
  }
  model.steps = plan::generation::steps_of(saved->plan.value());
  for (const Plan::Input& input : saved->plan->inputs()) {
    if (!model.steps.empty() && input.kind == Plan::Input::Kind::state)
      model.bytes += held_bytes(roster(), input.dims);
  }
  return model;
}

}  // namespace tercet::worker
