#include "tercet/session.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/evaluator.h"
#include "plan/graph.h"
#include "plan/passes.h"
#include "protocols/rehearsal.h"
#include "ring/encoding.h"
#include "session/job.h"
#include "session/local_roles.h"

namespace tercet {
namespace {

using ops::Value;
using ring::RingTensor;
using session::RunRecord;

/// What a computed tensor holds: a value for each role, then one for the rehearsal.
using Stored = std::vector<Value>;

/// The holder who stands for the program, as in `tercet run`.
constexpr RoleId data_owner{1};

}  // namespace

struct Session::State {
  explicit State(const Settings& settings) : roles(session::Roster::with_default_names(settings)) {}

  ops::Context context(RoleId role, ops::Guard& guard) {
    return context_of(roles.roster(), roles.protocol(role), guard);
  }
  ops::Context rehearsal_context(ops::Guard& guard) const {
    return context_of(roles.roster(), *rehearsal, guard);
  }

  /// Runs every role's part, and counts what it cost.
  void run(const std::function<RunRecord(RoleId)>& part) {
    std::map<std::string, RunRecord> records;
    const std::vector<std::string>& names = roles.roster().names();
    for (const std::string& name : names) records[name];
    roles.run([&](RoleId role) { records.at(names[role.index]) = part(role); });
    add_run(statistics, records);
  }

  session::LocalRoles roles;
  std::unique_ptr<protocols::Protocol> rehearsal =
      protocols::start_rehearsal(roles.roster().ring());
  std::shared_ptr<const plan::Home> home = std::make_shared<plan::Home>();
  Statistics statistics;
};

Session Session::local(const Settings& settings) {
  return Session(std::make_shared<State>(settings));
}

std::vector<std::string> Session::holders() const {
  const session::Roster& roster = state_->roles.roster();
  return {roster.names().begin(), roster.names().begin() + roster.settings().holders};
}

Tensor Session::share(const Array& value, const std::string& owner) {
  const RoleId source =
      owner.empty() ? data_owner : state_->roles.roster().holder(owner, "share: the owner");
  Tensor tensor = plan::make_input(state_->home, {value.dtype(), to_dims(value.shape())});
  ops::Guard unused;
  const ops::Context rehearsal = state_->rehearsal_context(unused);
  const RingTensor encoded =
      ops::encode(rehearsal, value, ops::home_scale(rehearsal, value.dtype()), "share: the value");

  const auto share_at = [&](const ops::Context& context, bool is_owner) {
    const protocols::Input input{
        source, is_owner ? encoded : RingTensor::blank(encoded.ring(), encoded.shape())};
    return ops::from_input(context, context.protocol.input({&input, 1})[0], value.dtype());
  };
  Stored stored(state_->roles.size() + 1, share_at(rehearsal, false));
  state_->run([&](RoleId role) {
    const auto input = [&] {
      stored[role.index] = share_at(state_->context(role, unused), role == source);
    };
    return session::run_phases(
        state_->roles.mesh(role), input, [] {}, [] {});
  });
  TensorAccess::node(tensor)->store(std::move(stored));
  return tensor;
}

Array Session::reveal(const Tensor& value) {
  const auto& home = TensorAccess::node(value)->home;
  require(!home || home == state_->home,
          "reveal: the tensor belongs to another session, or to a plan");
  plan::Trace traced = plan::trace({&value, 1});
  for (int index = traced.program.input_count; index < std::ssize(traced.nodes); ++index) {
    const plan::Node& node = *traced.nodes[index];
    require(!is_batched(node.type.dims), "reveal: the shape {} has an open batch size",
            to_string(node.type.dims));
    if (node.home && !node.handle.expired()) traced.program.results.push_back(index);
  }
  const plan::Program program = plan::optimize(traced.program);

  const int rehearsal = state_->roles.size();
  std::vector<std::vector<Value>> results(rehearsal + 1);
  const auto compute = [&](const ops::Context& context, int slot) {
    std::vector<Value> inputs(program.input_count);
    for (int index = 0; index < program.input_count; ++index) {
      inputs[index] = std::any_cast<const Stored&>(traced.nodes[index]->stored)[slot];
      // What the guard proves of a value must not outlive a run that fails.
      if (context.guard != nullptr) inputs[index] = inputs[index].detached();
    }
    results[slot] = plan::evaluate(context, program, std::move(inputs), {});
    return session::opening_of(context,
                               {{ops::settle(context, results[slot][0]).share, {data_owner}}});
  };
  std::vector<ops::Guard> guards(rehearsal + 1);
  const ops::Context rehearsal_context = state_->rehearsal_context(guards[rehearsal]);
  compute(rehearsal_context, rehearsal);

  std::optional<std::vector<RingTensor>> opened;
  state_->run([&](RoleId role) {
    const ops::Context context = state_->context(role, guards[role.index]);
    session::Opening output;
    return session::run_phases(
        state_->roles.mesh(role), [] {}, [&] { output = compute(context, role.index); },
        [&] {
          auto clear = session::open(state_->roles.roster(), context.protocol, std::move(output));
          if (role == data_owner) opened = std::move(clear);
        });
  });
  if (!opened) session::fail_by_guard(state_->roles.roster());

  for (std::size_t i = 1; i < program.results.size(); ++i) {
    Stored stored;
    for (const std::vector<Value>& own : results) stored.push_back(own[i]);
    traced.nodes[program.results[i]]->store(std::move(stored));
  }
  return decode(opened->at(0), ops::home_scale(rehearsal_context, value.dtype()), value.dtype(),
                "reveal: the value");
}

NamedArrays Session::run(const Plan& plan, const NamedArrays& inputs) {
  const session::Roster& roster = state_->roles.roster();
  std::vector<NamedArrays> owned(roster.names().size());
  for (const auto& [name, values] : inputs) {
    const auto found = std::ranges::find(plan.inputs(), name, &Plan::Input::name);
    require(found != plan.inputs().end(), "the plan has no input \"{}\"", name);
    owned[roster.holder(found->owner, "the owner of input \"" + name + '"').index][name] = values;
  }
  std::vector<session::Job> jobs;
  std::optional<std::int64_t> batch;
  for (int index = 0; index < state_->roles.size(); ++index) {
    const std::optional<std::int64_t> own =
        jobs.emplace_back(roster, RoleId{index}, plan, owned[index]).batch();
    if (batch && own && batch != own) refuse("the inputs have batches of {} and {}", *batch, *own);
    if (own) batch = own;
  }

  std::vector<NamedArrays> received(jobs.size());
  state_->run([&](RoleId role) {
    session::JobResult result = jobs[role.index].run(state_->roles.protocol(role),
                                                     state_->roles.mesh(role), batch.value_or(1));
    received[role.index] = std::move(result.outputs);
    return result.record;
  });
  NamedArrays outputs;
  for (NamedArrays& own : received) outputs.merge(own);
  return outputs;
}

Statistics Session::statistics() const { return state_->statistics; }

}  // namespace tercet
