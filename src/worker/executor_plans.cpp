// The requests that run a whole plan and keep nothing: a proposal, and a served plan.

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/contents.h"
#include "plan/passes.h"
#include "worker/executor.h"
#include "worker/proposal.h"

namespace tercet::worker {
namespace {

using plan::on_shares;

template <class Declared>
plan::Type type_at(const Declared& declared, std::int64_t batch) {
  return {declared.dtype, to_dims(at_batch(declared.dims, batch))};
}

std::vector<Port> outputs_at(const Plan& plan, std::int64_t batch) {
  std::vector<Port> ports;
  ports.reserve(plan.outputs().size());
  for (const Plan::Output& output : plan.outputs())
    ports.push_back({output.name, output.dtype, type_at(output, batch).dims});
  return ports;
}

}  // namespace

Executor::Work Executor::prepare(const Run& request) {
  require(request.plan && request.batch >= 0, "the request is malformed");
  const Plan& plan = *request.plan;
  require_proposed_for(plan, committee_, client_);
  const plan::Program program = plan::optimize(PlanAccess::program(plan));
  host_.limits.require_room(roster(), program, request.batch, held_bytes_);

  const std::set<std::string> brought(request.brought.begin(), request.brought.end());
  std::vector<plan::Type> brought_types;
  std::vector<Held> inputs;  // those that are brought are blank, and on shares
  Label label;
  for (const Plan::Input& input : plan.inputs()) {
    const plan::Type type = type_at(input, request.batch);
    if (brought.contains(input.name)) {
      brought_types.push_back(type);
      inputs.push_back(bench_.blank(type));
      label.insert({client_});
      continue;
    }
    const std::optional<std::string> version = version_of(plan, input);
    require(version.has_value(), "input \"{}\" was not given, and is not published data",
            input.name);
    const RoleId owner = roster().holder(input.owner, "the owner of input \"" + input.name + '"');
    const Source source{committee_.role(owner), published_name(input), version.value()};
    inputs.push_back(published(source, type, owner));
    label.insert(source);
  }
  require_data(brought_types, bench_.entrance());
  policy().require_committee(label, committee_);
  const std::shared_ptr<void> approval = reserve_approval(request, label);
  bench_.rehearse(program, inputs, static_cast<int>(plan.outputs().size()), request.batch);

  return [this, &request, &plan, program, inputs, label, approval]() mutable {
    if (approval) host_.ledger.spend(plan.sha256());
    auto data = data_->begin();
    for (Held& input : inputs) {
      if (input.place == on_shares) input = bench_.take(input.type, bench_.entrance(), *data++);
      input = bench_.move(input, on_shares);
    }
    answer(program, std::move(inputs), evaluation_of(program, request.batch),
           {"run", client_, client_, outputs_at(plan, request.batch), label, plan.sha256(),
            approval != nullptr});
  };
}

/// Null if the client may see this worker's data anyway.
std::shared_ptr<void> Executor::reserve_approval(const Run& request, const Label& label) const {
  const Source* source = policy().forbidden(label, client_);
  if (source == nullptr) return nullptr;
  const Plan& plan = request.plan.value();
  Approvals approvals;
  try {
    approvals = policy().approvals();
  } catch (const Error& error) {
    host_.notice(fmt::format("no plan is approved until this is mended: {}", error.what()));
    refuse("its approvals cannot be read; its own log has the cause");
  }
  const auto approval = approvals.find(plan.sha256());
  require(approval != approvals.end(),
          "{} may not see a value that derives from {}, and the plan {} is not approved; save what "
          "`propose` gives, and ask {} to approve it",
          client_.name, source->describe(), plan.sha256(), policy().self.name);

  // The owner approved who brings what and who learns what, as the plan states it.
  const std::set<std::string> brought(request.brought.begin(), request.brought.end());
  for (const Plan::Input& input : plan.inputs()) {
    require(
        !brought.contains(input.name) || (input.owner == client_.name && !version_of(plan, input)),
        "in the approved plan, input \"{}\" comes from {}, so the client may not bring it",
        input.name, input.owner);
  }
  for (const Plan::Output& output : plan.outputs()) {
    require(std::ranges::count(output.recipients, client_.name) == 1,
            "in the approved plan, output \"{}\" is not for {}", output.name, client_.name);
  }
  return host_.ledger.reserve(approval->first, approval->second);
}

Executor::Work Executor::prepare(const Query& request) {
  const Store::Entry& saved = found();
  require(saved->plan.has_value(), "{} is not served; `load` it instead", request.name);
  require(saved->owner.key == client_.key || policy().is_among(saved->readers, client_),
          "{0} may not query {1}; ask {2} to serve it to {0}", client_.name, request.name,
          saved->owner.name);
  require(request.batch >= 0 && request.inputs == saved->inputs() &&
              request.outputs == saved->outputs(),
          "{} has other inputs or outputs now", request.name);
  Label label{{client_}};
  for (const SavedTensor& tensor : saved->tensors)
    label.insert(tensor.label.begin(), tensor.label.end());
  policy().require_committee(label, committee_);
  policy().require_reader(without(label, saved->owner), client_);

  const auto known = served_.find(request.name);
  const double known_bytes = known == served_.end() ? 0 : known->second->bytes;
  const std::shared_ptr<const Served> next =
      known != served_.end() && known->second->saved == saved ? known->second : served(saved);
  const Served& model = *next;
  const double held = held_bytes_ - known_bytes + model.bytes;
  host_.limits.require_room(roster(), model.program, request.batch, held);
  std::vector<plan::Type> types;
  std::vector<Held> inputs;
  for (const Plan::Input& input : saved->plan->inputs()) {
    const auto state = model.state.find(input.name);
    if (state == model.state.end()) types.push_back(type_at(input, request.batch));
    inputs.push_back(state == model.state.end() ? bench_.blank(types.back()) : state->second);
  }
  require_data(types, bench_.entrance());
  bench_.rehearse(model.program, inputs, static_cast<int>(request.outputs.size()), request.batch);

  return [this, &request, &model, next, held, inputs, label]() mutable {
    served_[request.name] = next;
    held_bytes_ = held;
    const Plan& plan = model.saved->plan.value();
    auto data = data_->begin();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (model.state.contains(plan.inputs()[i].name)) continue;
      inputs[i] = bench_.move(bench_.take(inputs[i].type, bench_.entrance(), *data++), on_shares);
    }
    plan::Evaluation evaluation = evaluation_of(model.program, request.batch);
    evaluation.on_progress = [this](double /*done*/) { options_.on_progress(0); };
    answer(model.program, std::move(inputs), evaluation,
           {"query", client_, client_, outputs_at(plan, request.batch), label, request.name});
  };
}

std::shared_ptr<const Executor::Served> Executor::served(const Store::Entry& saved) const {
  Served model{saved, plan::optimize(PlanAccess::program(saved->plan.value())), {}, 0};
  for (const SavedTensor& tensor : saved->tensors) {
    model.state[tensor.port.name] = bench_.from_store(tensor);
    model.bytes += held_bytes(roster(), tensor.port.dims);
  }
  return std::make_shared<const Served>(std::move(model));
}

void Executor::answer(const plan::Program& program, std::vector<Held> inputs,
                      const plan::Evaluation& evaluation, const Release& what) {
  enter(Phase::compute);
  const std::vector<Held> outputs = bench_.evaluate(
      program, std::move(inputs), on_shares, static_cast<int>(program.results.size()), evaluation);
  enter(Phase::output);
  release(what);
  reply_.terms = bench_.open(outputs);
}

}  // namespace tercet::worker
