// The steps of every request, and the requests on a session's own tensors.

#include "worker/executor.h"

#include <algorithm>
#include <bit>
#include <new>

#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "net/transport.h"
#include "plan/contents.h"
#include "plan/passes.h"

namespace tercet::worker {
namespace {

using Clock = std::chrono::steady_clock;
using plan::on_shares;

plan::Type fixed_type(const Port& port) {
  require(!has_open_size(port.dims), "the shape {} has an open batch size", to_string(port.dims));
  return plan::check(plan::operator_named("input"), {}, {}, {port.dtype, port.dims}).first;
}

}  // namespace

Executor::Executor(WorkerState& state, const Committee& committee, protocols::Protocol& protocol,
                   net::Mesh& mesh, Options options)
    : state_(state),
      committee_(committee),
      mesh_(mesh),
      options_(std::move(options)),
      runner_(committee.roster(), protocol, mesh),
      client_tensors_(committee.roster(), runner_, mesh.self(), options_.client_holder),
      round_runner_(round_roster_, protocol, mesh) {}

Executor::~Executor() {
  while (!tensors_.empty()) drop(tensors_.begin()->first);
}

Reply Executor::serve(const Request& request, const Data& data, const std::string& digest) {
  state_.counters.requests += 1;
  rules_ = state_.rules();
  data_ = &data;
  const std::string_view name = request_names.at(request.index());
  if (std::string refusal = look_up(request, digest); !refusal.empty())
    return refused(name, refusal);
  Work work;
  std::string objection;
  try {
    work = std::visit([this](const auto& chosen) { return prepare(chosen); }, request);
  } catch (const Error& error) {
    objection = error.what();
  } catch (const std::bad_alloc&) {
    objection = "there is not enough memory for the request";
  }
  if (committee::Vote result = vote({digest, objection}); !result.refusal.empty())
    return refused(name, result.refusal);

  state_.counters.bytes_sent += mesh_.take_traffic().bytes_sent;
  phase_start_ = Clock::now();
  work();
  enter(Phase::done);
  if (!reply_.refusal.empty()) return refused(name, std::exchange(reply_, {}).refusal);
  if (std::exchange(hides_costs_, false)) reply_.costs.clear();
  finding_ = {};
  rules_.reset();
  return std::exchange(reply_, {});
}

Reply Executor::decline(const std::string& objection, const std::string& digest) {
  state_.counters.requests += 1;
  return refused("be served", vote({digest, objection}).refusal);
}

void Executor::drop(Id id) {
  const auto found = tensors_.find(id);
  if (found == tensors_.end()) return;
  held_bytes_ -= found->second.bytes;
  state_.counters.tensors -= 1;
  state_.counters.tensor_bytes -= static_cast<std::int64_t>(found->second.bytes);
  tensors_.erase(found);
}

void Executor::take_over(const Executor& narrower, const std::set<Id>& left_out) {
  const runtime::Roster& old = narrower.roster();
  for (const auto& [id, tensor] : narrower.tensors_) {
    if (!left_out.contains(id)) keep(id, runner_.widened(tensor.held, old), tensor.label);
  }
  runtime::Runner old_runner(old, runner_.unguarded().protocol, mesh_);
  for (const committee::ShareStore::Entry& entry :
       narrower.state_.store.find([](const committee::Saved&) { return true; })) {
    committee::Saved saved = *entry;
    saved.share_digest = committee_.share_digest();
    for (committee::SavedTensor* tensor : saved.all_tensors()) {
      const RoleTensor held = old_runner.load(tensor->parts, tensor->port.dtype, {});
      *tensor = client_tensors_.save(runner_.widened(held, old), tensor->port.name, tensor->label);
    }
    state_.store.remember(std::move(saved));
  }
}

Executor::Work Executor::prepare(const Bring& request) {
  const plan::Type type = fixed_type(request.port);
  require_new({request.id});
  client_tensors_.require_place(request.place);
  limits().require_memory(held_bytes_ + held_bytes(roster(), type.dims));
  require_data({type}, request.place);
  runtime::Runner::blank(roster(), type);
  return [this, &request, type] {
    const RoleTensor held = client_tensors_.take(type, request.place, data_->front());
    keep(request.id, request.then_shared ? runner_.move(held, on_shares) : held, {{client_}});
  };
}

Executor::Work Executor::prepare(const Open& request) {
  require_new({request.id});
  client_tensors_.require_place(request.place);
  require(std::has_single_bit(request.place), "published data has one owner");
  limits().require_memory(held_bytes_ + held_bytes(roster(), {}));
  const RoleId owner = plan::first_holder(request.place);
  const Source source{committee_.role(owner), request.port.name, request.version};
  const RoleTensor held = published(source, fixed_type(request.port), owner);
  return [this, &request, held, source] { keep(request.id, held, {source}, true); };
}

Executor::Work Executor::prepare(const Compute& request) {
  const int opened = request.reveals ? 1 : 0;
  require(request.plan && request.plan->inputs().size() == request.inputs.size() &&
              request.plan->outputs().size() == opened + request.kept.size(),
          "the request does not match its plan");
  require_new(request.kept);
  const plan::Program program = plan::optimize(PlanAccess::program(*request.plan));
  for (const plan::Instruction& instruction : program.instructions)
    fixed_type({"", instruction.type.dtype, instruction.type.dims});

  std::vector<RoleTensor> inputs;
  std::vector<Label> labels;
  Label whole;
  Place place = request.inputs.empty() ? on_shares : kept(request.inputs[0]).held.place;
  for (const Id id : request.inputs) {
    const Kept& input = kept(id);
    require(input.held.type == program.instructions[inputs.size()].type,
            "tensor {} does not have the type and shape that the request says", id);
    place = plan::common_place(place, input.held.place, roster().names(), "the request");
    inputs.push_back(input.held);
    labels.push_back(input.label);
    whole.insert(input.label.begin(), input.label.end());
  }
  labels = committee::labels_of(program, labels);
  // The guard's bit derives from every input, and stays with each result.
  if (roster().settings().guard) std::ranges::fill(labels, whole);
  if (request.reveals) policy().require_reader(labels[0], client_);

  double bytes = held_bytes_;
  for (const Plan::Output& output : request.plan->outputs())
    bytes += held_bytes(roster(), output.dims);
  limits().require_room(roster(), program, 1, bytes);
  runtime::Runner::check(roster(), program, inputs, {});

  return [this, &request, program, inputs, labels, place, opened] {
    enter(Phase::compute);
    std::vector<RoleTensor> results =
        runner_.evaluate(program, inputs, {evaluation_of(program, 1), place});
    enter(Phase::output);
    if (request.reveals) {
      const plan::Type& type = results[0].type;
      if (place == on_shares || mesh_.self() == plan::first_holder(place))
        release({"reveal", client_, client_, {{"", type.dtype, type.dims}}, labels[0]});
      reply_.terms = client_tensors_.open({results.data(), 1});
    }
    // Where the session can widen, its client looks at every verdict, and drops what has failed.
    if (roster().widens() && !request.reveals) {
      RoleTensor nothing = results[0];
      nothing.value = nothing.value.reshape({element_count(nothing.value.shape())}).rows(0, 0);
      reply_.terms = client_tensors_.open({&nothing, 1});
    }
    for (std::size_t i = opened; i < results.size(); ++i) {
      if (roster().widens()) results[i].verdict.reset();
      keep(request.kept[i - opened], std::move(results[i]), labels[i]);
    }
  };
}

Executor::Work Executor::prepare(const Move& request) {
  const Kept& source = kept(request.source);
  const RoleTensor& held = source.held;
  require_new({request.id});
  client_tensors_.require_place(request.place);
  require(std::popcount(request.place) <= 1, "a tensor moves to one holder at a time");
  limits().require_memory(held_bytes_ + 2 * held_bytes(roster(), held.type.dims));
  std::optional<Principal> receiver;
  if (request.place == on_shares) {
    policy().require_committee(source.label, committee_);
  } else if ((request.place & held.place) == 0) {
    receiver = committee_.role(plan::first_holder(request.place));
    policy().require_reader(committee::without(source.label, client_), *receiver);
  }
  return [this, &request, &source, &held, receiver] {
    if (receiver) {
      enter(Phase::output);
      if (held.place == on_shares || mesh_.self() == plan::first_holder(held.place))
        release(
            {"move", client_, *receiver, {{"", held.type.dtype, held.type.dims}}, source.label});
    }
    keep(request.id, runner_.move(held, request.place), source.label);
  };
}

const Executor::Kept& Executor::kept(Id id) const {
  const auto found = tensors_.find(id);
  require(found != tensors_.end(),
          "this session has no tensor {}; a tensor lasts only as long as the connection that made "
          "it, so make it again, or `load` it",
          id);
  return found->second;
}

void Executor::require_new(const std::vector<Id>& ids) const {
  std::set<Id> seen;
  for (const Id id : ids)
    require(!tensors_.contains(id) && seen.insert(id).second, "tensor {} exists already", id);
}

void Executor::require_data(const std::vector<plan::Type>& types, Place place,
                            const ClientTensors& tensors) const {
  require(data_->size() == types.size(), "the request brings {} tensor(s), not {}", data_->size(),
          types.size());
  for (std::size_t i = 0; i < types.size(); ++i) tensors.require_data(types[i], place, (*data_)[i]);
}

/// Its owner checks what the client says of it, for all.
RoleTensor Executor::published(const Source& source, const plan::Type& type, RoleId owner) const {
  committee::require_plain_name(source.name, "the name of data");
  committee::require_plain_name(source.version, "a version");
  return runner_.input_at(plan::place_of(owner),
                          owner == mesh_.self()
                              ? policy().dataset(source, type).encoded.at(committee_.digest())
                              : ring::RingTensor::blank(roster().ring(), at_batch(type.dims, 1)),
                          type.dtype);
}

/// What `is_borrowed` lies in memory that the worker has anyway.
void Executor::keep(Id id, RoleTensor held, Label label, bool is_borrowed) {
  const double bytes = held_bytes(roster(), is_borrowed ? Dims() : held.type.dims);
  tensors_[id] = {std::move(held), std::move(label), bytes};
  held_bytes_ += bytes;
  state_.counters.tensors += 1;
  state_.counters.tensor_bytes += static_cast<std::int64_t>(bytes);
}

plan::Evaluation Executor::evaluation_of(const plan::Program& program, std::int64_t batch) const {
  plan::Evaluation evaluation{.batch = batch, .on_progress = options_.on_progress};
  if (options_.trace) runtime::add_tracer(evaluation, program, mesh_, options_.trace);
  return evaluation;
}

void Executor::release(const Release& release) {
  if (!is_holder()) return;
  state_.releases.record(release);
  state_.counters.releases += 1;
}

/// Runs a whole plan, opens its outputs to the client, and keeps nothing.
void Executor::answer(const plan::Program& program, std::vector<RoleTensor> inputs,
                      const plan::Evaluation& evaluation, const Release& what) {
  enter(Phase::compute);
  const std::vector<RoleTensor> outputs =
      runner_.evaluate(program, std::move(inputs), {evaluation});
  enter(Phase::output);
  release(what);
  reply_.terms = client_tensors_.open(outputs);
}

/// Ends the phases before it.
void Executor::enter(Phase phase) {
  while (std::ssize(reply_.costs) < static_cast<int>(phase)) {
    const net::Traffic traffic = mesh_.take_traffic();
    const Clock::time_point now = Clock::now();
    const std::chrono::nanoseconds time = now - std::exchange(phase_start_, now);
    reply_.costs.push_back({time.count(), traffic.rounds, traffic.bytes_sent});
    state_.counters.bytes_sent += traffic.bytes_sent;
  }
}

Reply Executor::refused(std::string_view request, std::string refusal) {
  state_.counters.refusals += 1;
  state_.notice(fmt::format("{} asked to {}, and was refused: {}", client_.name, request,
                            printable(refusal, net::longest_reason)));
  finding_ = {};
  rules_.reset();
  return {.refusal = std::move(refusal)};
}

}  // namespace tercet::worker
