#include "client/client.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/require.h"
#include "base/shapes.h"
#include "plan/contents.h"
#include "plan/ranges.h"
#include "ring/packing.h"
#include "runtime/widening.h"

namespace tercet::client {
namespace {

using ring::RingTensor;
using worker::Reply;

/// A request's plan needs names, but they mean nothing.
Plan as_plan(plan::Program program) {
  PlanAccess::Contents contents;
  for (int index = 0; index < program.input_count; ++index) {
    const plan::Type& type = program.instructions[index].type;
    contents.inputs.push_back({std::to_string(index), type.dtype, type.dims, "client"});
  }
  for (const int result : program.results) {
    const plan::Type& type = program.instructions[result].type;
    contents.outputs.push_back(
        {std::to_string(contents.outputs.size()), type.dtype, type.dims, {"client"}});
  }
  contents.program = std::move(program);
  return PlanAccess::wrap(std::move(contents));
}

void add_costs(Statistics& total, const std::vector<Reply>& replies,
               const std::vector<std::string>& names) {
  const std::array phases{&total.input, &total.compute, &total.output};
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    worker::Cost most;
    for (std::size_t role = 0; role < replies.size(); ++role) {
      if (phase >= replies[role].costs.size()) continue;
      const worker::Cost& cost = replies[role].costs[phase];
      most.nanoseconds = std::max(most.nanoseconds, cost.nanoseconds);
      most.rounds = std::max(most.rounds, cost.rounds);
      phases[phase]->bytes_sent[names[role]] += cost.bytes_sent;
    }
    phases[phase]->seconds += static_cast<double>(most.nanoseconds) / 1e9;
    phases[phase]->rounds += most.rounds;
  }
}

[[noreturn]] void fail_by_size() {
  fail(Failure::peer, "a worker's answer has the wrong size; check that it runs Tercet");
}

void require_same_facts(const std::vector<Reply>& replies) {
  for (const Reply& reply : replies) {
    if (reply.version == replies[0].version && reply.ports == replies[0].ports) continue;
    fail(Failure::cheating,
         "a check has failed: the workers name different tensors or versions. One has cheated or "
         "is faulty; tell their operators");
  }
}

/// The steps of `traced` that a handle, or an operation that is yet to run, still needs. For one
/// that its reader takes unrounded, it is the steps before, from which it can be computed again.
std::vector<int> wanted_steps(const plan::Trace& traced, Workers& workers) {
  const plan::Program& program = traced.program;
  const plan::Place place = traced.nodes[program.results[0]]->place;
  const std::vector<bool> is_unrounded = plan::find_unrounded(program);
  std::vector<int> uses = plan::count_uses(program);
  for (const int result : program.results) --uses[result];
  std::vector<bool> is_needed(uses.size());
  std::vector<int> wanted;
  for (int index = static_cast<int>(uses.size()) - 1; index >= program.input_count; --index) {
    const std::shared_ptr<plan::Node>& node = traced.nodes[index];
    if (!is_needed[index] && node.use_count() <= uses[index] + 1) continue;
    if (is_unrounded[index]) {
      for (const int operand : program.instructions[index].operands) is_needed[operand] = true;
    } else if (node->home && node->place == place) {
      wanted.push_back(index);
    }
  }
  std::ranges::reverse(wanted);
  return workers.agreed_steps(std::move(wanted), program.input_count,
                              static_cast<int>(uses.size()));
}

}  // namespace

Client::Client(std::shared_ptr<Workers> workers)
    : workers_(std::move(workers)), encoder_(std::in_place, roster()) {}

std::shared_ptr<Client> Client::start(std::shared_ptr<Workers> workers) {
  std::shared_ptr<Client> client(new Client(std::move(workers)));
  const auto on_backlog = [weak = std::weak_ptr(client)](const Tensor& tensor) {
    try {
      if (const std::shared_ptr<Client> self = weak.lock()) {
        const auto lock = self->lock();
        self->catch_up({&tensor, 1});
      }
    } catch (const Error& error) {
      if (error.failure() != Failure::refused)
        throw;  // a refusal comes again, where it is expected
    }
  };
  client->home_ = std::make_shared<plan::TensorOwner>(
      plan::TensorOwner{client->workers().committee().holders(), on_backlog, client});
  return client;
}

std::vector<Reply> Client::ask(const worker::Request& request, std::vector<worker::Data> data,
                               const std::vector<worker::Port>& outputs) {
  std::size_t term_bytes = 0;
  for (const worker::Port& output : outputs)
    term_bytes += packed_size(roster().ring(), element_count(at_batch(output.dims, 1)));
  data.resize(roster().names().size());
  const auto start = std::chrono::steady_clock::now();
  std::vector<Reply> replies = workers_->exchange(request, std::move(data), term_bytes);
  add_costs(statistics_, replies, roster().names());
  if (!workers_->client_holder()) {  // workers elsewhere send no times
    (std::holds_alternative<worker::Bring>(request) ? statistics_.input : statistics_.compute)
        .seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  if (const std::int64_t sent = workers_->take_bytes_sent(); sent > 0)
    statistics_.input.bytes_sent[workers_->self().name] += sent;
  for (const Reply& reply : replies) require(reply.refusal.empty(), "{}", reply.refusal);
  if (roster().protocol().catches_cheating) require_same_facts(replies);
  return replies;
}

Tensor Client::new_tensor(const plan::Type& type, plan::Place place) {
  Tensor tensor = plan::make_input(home_, type, place);
  TensorAccess::node(tensor)->store(new_handle());
  return tensor;
}

Tensor Client::bring(const Array& value, plan::Place place, bool then_shared,
                     const std::string& what) {
  if (may_widen()) {
    runtime::Roster wanted = runtime::roster_that_holds(roster(), value);
    if (roster().refines() && value.dtype() == DType::float64 && !value.shape().empty())
      wanted = wanted.at_level(1);
    if (!Origin::would_keep(value, roster(), kept_bytes_))  // so it gets no second chance
      wanted = runtime::Smallness(value, wanted.widest()).roster_for(wanted, {true, true});
    if (wanted.level() > roster().level())
      runtime::Encoder(wanted).encode(value, what);  // or refuse it
    widen(wanted);
  }
  const plan::Type type{value.dtype(), to_dims(value.shape())};
  const worker::Bring request{next_id_, {"", type.dtype, type.dims}, place, then_shared};
  const Reference handle =
      new_handle(std::make_unique<Origin>(request, value, roster(), kept_bytes_));
  send(request, value, what);
  if (handle->origin()->values()) {
    if (kept_arrays_.size() == kept_arrays_.capacity())
      std::erase_if(kept_arrays_, [](const auto& kept) { return kept.expired(); });
    kept_arrays_.push_back(handle);
  }
  Tensor tensor = plan::make_input(home_, type, then_shared ? plan::on_shares : place);
  TensorAccess::node(tensor)->store(handle);
  return tensor;
}

void Client::send(const worker::Bring& request, const Array& value, const std::string& what) {
  const RingTensor encoded = encoder().encode(value, what);
  ask(request, deal({&encoded, 1}, request.place));
}

worker::Id Client::id_of(const Tensor& tensor) {
  return std::any_cast<const Reference&>(TensorAccess::node(tensor)->stored)->id();
}

void Client::require_own(const Tensor& tensor, std::string_view operation) const {
  const auto& home = TensorAccess::node(tensor)->home;
  require(home != nullptr, "{}: the tensor is a constant; give an array instead", operation);
  require(home == home_, "{}: the tensor belongs to another session, or to a plan", operation);
}

void Client::compute(std::span<const Tensor> targets, std::string_view operation) {
  for (const Tensor& target : targets) require_own(target, operation);
  if (!roster().settings().guard || roster().widens()) return catch_up(targets);
  for (const Tensor& target : targets) {
    compute_steps_apart(target, operation);
    run({&target, 1}, Aim::keep, operation);
  }
}

/// The guard's bit covers a whole request, and so do the sources of its results. So each value that
/// is kept on the way to `target` gets a request of its own, and fails only for its own steps.
void Client::compute_steps_apart(const Tensor& target, std::string_view operation) {
  std::vector<Tensor> steps;
  {
    const plan::Trace traced = plan::trace({&target, 1});
    for (const int index : wanted_steps(traced, *workers_)) {
      if (index != traced.program.results[0])
        steps.push_back(TensorAccess::wrap(traced.nodes[index]));
    }
  }
  for (const Tensor& step : steps) compute({&step, 1}, operation);
}

void Client::catch_up(std::span<const Tensor> targets) {
  std::map<plan::Place, std::vector<Tensor>> by_place;
  for (const Tensor& target : targets) {
    const plan::Node& node = *TensorAccess::node(target);
    if (!node.home) continue;
    require_own(target, "compute");
    by_place[node.place].push_back(target);
  }
  for (const auto& [place, together] : by_place) run(together, Aim::keep, "compute");
}

std::optional<Array> Client::reveal(const Tensor& tensor) {
  if (TensorAccess::node(tensor)->home) require_own(tensor, "reveal");
  if (roster().settings().guard && !roster().widens()) compute_steps_apart(tensor, "reveal");
  return run({&tensor, 1}, Aim::reveal, "reveal");
}

std::optional<Array> Client::run(std::span<const Tensor> targets, Aim aim,
                                 std::string_view operation) {
  plan::Trace traced = plan::trace_with_further(targets);
  const std::vector<int> wanted = wanted_steps(traced, *workers_);
  plan::Program& program = traced.program;
  const bool reveals = aim == Aim::reveal;
  program.results.resize(reveals ? 1 : 0);

  worker::Compute request{.reveals = reveals};
  for (int index = 0; index < std::ssize(traced.nodes); ++index) {
    const plan::Node& node = *traced.nodes[index];
    require(!has_open_size(node.type.dims), "{}: the shape {} has an open batch size", operation,
            to_string(node.type.dims));
    if (index < program.input_count)
      request.inputs.push_back(std::any_cast<const Reference&>(node.stored)->id());
  }
  std::vector<std::pair<plan::Node*, Reference>> kept;
  for (const int index : wanted) {
    program.results.push_back(index);
    request.kept.push_back(kept.emplace_back(traced.nodes[index].get(), new_handle()).second->id());
  }
  if (program.results.empty()) return std::nullopt;

  std::vector<worker::Port> outputs;
  if (reveals) outputs.push_back({"reveal: the value", targets[0].dtype(), targets[0].dims()});
  std::vector<const plan::Node*> inputs(program.input_count);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = traced.nodes[i].get();
  request.plan = as_plan(program);
  const std::vector<Reply> replies = ask_to_compute(request, inputs, outputs);
  for (auto& [node, handle] : kept) node->store(std::move(handle));
  return opened(replies, outputs);
}

std::optional<Array> Client::call(const Plan& plan, std::span<const Tensor> inputs, bool reveals,
                                  NamedTensors& kept) {
  worker::Compute request{.plan = plan, .reveals = reveals};
  std::vector<const plan::Node*> nodes;
  for (const Tensor& input : inputs) {
    request.inputs.push_back(id_of(input));
    nodes.push_back(TensorAccess::node(input).get());
  }
  std::vector<worker::Port> outputs;
  NamedTensors made;
  for (const auto& [name, dtype, dims, recipients] : plan.outputs()) {
    if (reveals && outputs.empty()) {
      outputs.push_back({name, dtype, dims});
      continue;
    }
    request.kept.push_back(next_id_);
    made.emplace(name, new_tensor({dtype, dims}, plan::on_shares));
  }
  const std::vector<Reply> replies = ask_to_compute(request, nodes, outputs);
  for (const auto& [name, tensor] : made) kept.insert_or_assign(name, tensor);
  return opened(replies, outputs);
}

std::vector<Reply> Client::ask_to_compute(const worker::Compute& request,
                                          std::span<const plan::Node* const> inputs,
                                          const std::vector<worker::Port>& outputs) {
  const plan::Program& program = PlanAccess::program(request.plan.value());
  suit(program, inputs);
  for (const plan::Instruction& instruction : program.instructions) {
    std::vector<plan::Instruction>& known = requirements_.instructions;
    if (instruction.op->name.starts_with("require_") &&
        std::ranges::count(known, instruction.op, &plan::Instruction::op) == 0)
      known.push_back(instruction);
  }
  // Connected workers must not tell the guard's bit from the handles that go.
  std::vector<Reply> replies;
  const auto attempt = [&] {
    replies = ask(request, {}, outputs);
    if (!roster().widens() || has_passed(replies, 2)) return true;
    for (const worker::Id id : request.kept) workers_->drop(id);
    return false;
  };
  until_passed(attempt, &program);
  return replies;
}

std::optional<Array> Client::opened(const std::vector<Reply>& replies,
                                    const std::vector<worker::Port>& outputs) const {
  if (outputs.empty() || !workers_->is_recipient()) return std::nullopt;
  const std::optional<std::vector<Array>> values = assemble(replies, outputs);
  if (!values) runtime::fail_by_guard(roster(), nullptr, runtime::no_output, requirements_);
  return values->front();
}

plan::Place Client::entrance() const {
  const std::optional<RoleId> holder = workers_->client_holder();
  return holder ? plan::place_of(*holder) : plan::on_shares;
}

std::vector<worker::Data> Client::deal(std::span<const RingTensor> values,
                                       plan::Place place) const {
  std::vector<worker::Data> data(roster().names().size(), worker::Data(values.size()));
  const int holders = roster().settings().holders;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::vector<Buffer> parts = place == plan::on_shares
                                          ? roster().protocol().split(values[i], holders)
                                          : std::vector(holders, pack(values[i]));
    for (RoleId role; role.index < std::ssize(parts); ++role.index) {
      if (place == plan::on_shares || plan::is_at(place, role))
        data[role.index][i] = parts[role.index];
    }
  }
  return data;
}

RingTensor Client::joined(const std::vector<Reply>& replies, std::size_t index, std::size_t count,
                          const ring::Ring& ring, const Shape& shape) const {
  std::vector<Buffer> parts;
  for (const Reply& reply : replies) {
    if (reply.terms.empty()) continue;
    if (reply.terms.size() != count) fail_by_size();
    parts.push_back(reply.terms[index]);
  }
  if (parts.empty())
    fail(Failure::peer, "no worker answered with a value; check that they run Tercet");
  if (std::ssize(parts) == roster().client_parts())
    return roster().protocol().join(parts, ring, shape);
  // One holder has the value whole.
  if (parts.size() > 1 || parts[0].size() != packed_size(ring, element_count(shape)))
    fail_by_size();
  return unpack(parts[0], ring, shape);
}

bool Client::has_passed(const std::vector<Reply>& replies, std::size_t count) const {
  const RingTensor bit = joined(replies, 0, count, roster().ring(), {});
  return encoder().decode(bit, DType::boolean, "the guard's bit").to_vector<bool>()[0];
}

std::optional<std::vector<Array>> Client::assemble(const std::vector<Reply>& replies,
                                                   const std::vector<worker::Port>& outputs) const {
  const std::size_t first = roster().settings().guard ? 1 : 0, count = first + outputs.size();
  if (first > 0 && !has_passed(replies, count)) return std::nullopt;
  std::vector<Array> values;
  values.reserve(outputs.size());
  for (const worker::Port& output : outputs) {
    const RingTensor elements =
        joined(replies, first + values.size(), count, roster().ring(), at_batch(output.dims, 1));
    values.push_back(encoder().decode(elements, output.dtype, output.name));
  }
  return values;
}

Client::Reference Client::new_handle(std::unique_ptr<const Origin> origin) {
  return std::make_shared<const Handle>(workers_, next_id_++, std::move(origin));
}

}  // namespace tercet::client
