// A session's plans, and what it saves at the workers.

#include <algorithm>

#include "base/dtype.h"
#include "base/require.h"
#include "base/shapes.h"
#include "client/client.h"
#include "client/local_workers.h"
#include "plan/contents.h"
#include "plan/encodings.h"
#include "runtime/inputs.h"
#include "runtime/widening.h"
#include "tercet/operations.h"
#include "tercet/session.h"
#include "worker/proposal.h"

namespace tercet {
namespace {

using client::Client;
using worker::Port;

/// The client's inputs to a plan, checked and dealt.
struct Brought {
  std::vector<std::string> names;
  std::vector<worker::Data> data;
  NamedArrays public_inputs;
  Sizes sizes;
};

/// `uses` has one for each of `declared`, if the client knows the plan.
Brought bring(Client& client, const std::vector<Plan::Input>& declared, const NamedArrays& inputs,
              const std::vector<runtime::InputUse>& uses = {}) {
  for (const auto& [name, values] : inputs)
    require(std::ranges::count(declared, name, &Plan::Input::name) == 1,
            "the plan has no input \"{}\"", name);
  Brought brought;
  std::vector<ring::RingTensor> encoded;
  for (const Plan::Input& input : declared) {
    if (!inputs.contains(input.name)) continue;
    runtime::match_shape(input, inputs.at(input.name).shape(), brought.sizes);
    if (input.kind == Plan::Input::Kind::public_value) {
      brought.public_inputs[input.name] = runtime::public_value(input, inputs.at(input.name));
      continue;
    }
    runtime::Smallness(inputs.at(input.name), client.roster())
        .require_kept(uses.empty() ? runtime::InputUse() : uses[&input - declared.data()],
                      runtime::describe(input));
    encoded.push_back(client.encoder().encode(input, inputs.at(input.name)));
    brought.names.push_back(input.name);
  }
  brought.data = client.deal(encoded, client.entrance());
  return brought;
}

/// `declared` are a plan's outputs, or their ports. Nothing if the guard objects.
template <class Output>
std::optional<Answer> ask_for(Client& client, const worker::Request& request, Brought brought,
                              const std::vector<Output>& declared) {
  std::vector<Port> ports;
  ports.reserve(declared.size());
  for (const Output& output : declared) {
    ports.push_back({fmt::format("output {:?}", output.name), output.dtype,
                     to_dims(at_sizes(output.dims, brought.sizes))});
  }
  const std::vector<worker::Reply> replies = client.ask(request, std::move(brought.data), ports);
  const std::optional<std::vector<Array>> values = client.assemble(replies, ports);
  if (!values) return std::nullopt;
  Answer outputs;
  outputs.version = replies[0].version;
  for (std::size_t i = 0; i < values->size(); ++i) outputs[declared[i].name] = (*values)[i];
  return outputs;
}

/// By the name of each input that its owner publishes.
std::map<std::string, worker::Published> published_inputs(Client& client, const Plan& plan) {
  const std::vector<worker::Reply> replies = client.ask(worker::List());
  std::map<std::string, worker::Published> found;
  for (const Plan::Input& input : plan.inputs()) {
    for (RoleId role; client.roster().is_holder(role); ++role.index) {
      if (client.roster().names()[role.index] != input.owner) continue;
      for (const worker::Published& listing : replies[role.index].published) {
        if (listing.port.name == worker::published_name(input)) found[input.name] = listing;
      }
    }
  }
  return found;
}

Plan proposal_of(Client& client, const Plan& plan,
                 const std::map<std::string, worker::Published>& published) {
  Sizes sizes;
  for (const Plan::Input& input : plan.inputs()) {
    if (!published.contains(input.name)) continue;
    const worker::Published& listing = published.at(input.name);
    const Encoding encoding = noted_encoding(plan.notes(), input_encoding_note + input.name);
    require(
        encoding == Encoding::none || encoding == Encoding::marked_missing,
        "{} is encoded by whoever brings it, and so cannot be published data; `serve` the model, "
        "and let the data's owner query it",
        runtime::describe(input));
    require(listing.port.dtype == input.dtype, "{} is {} in the plan, but {} publishes it as {}",
            runtime::describe(input), name_of(input.dtype), input.owner,
            name_of(listing.port.dtype));
    runtime::match_shape(input, at_batch(listing.port.dims, 1), sizes);
  }
  return worker::propose(
      plan, client.workers().committee(), client.workers().self(), published,
      sizes.contains(batch_name) ? std::optional(batch_in(sizes)) : std::nullopt);
}

void store(Client& client, worker::Save request, const NamedTensors& tensors,
           std::string_view operation) {
  std::vector<Tensor> targets;
  for (const auto& [name, tensor] : tensors) {
    client.require_own(tensor, operation);
    require(TensorAccess::node(tensor)->place == plan::on_shares,
            "{}: \"{}\" is private to a worker, and only shares are saved; `share` it first",
            operation, name);
    targets.push_back(tensor);
    request.tensor_names.push_back(name);
  }
  client.compute(targets, operation);
  for (const Tensor& target : targets) request.tensors.push_back(Client::id_of(target));
  if (request.plan) {
    std::vector<const plan::Node*> state;
    for (const Plan::Input& input : request.plan->inputs())
      state.push_back(tensors.contains(input.name)
                          ? TensorAccess::node(tensors.at(input.name)).get()
                          : nullptr);
    client.suit(PlanAccess::program(*request.plan), state);
  }
  const std::vector<worker::Reply> replies = client.ask(request, {}, {{"", DType::boolean, {}}});
  const auto told = std::ranges::count(
      replies, false, [](const worker::Reply& reply) { return reply.terms.empty(); });
  if (told == client.roster().client_parts() || (told > 0 && client.workers().client_holder())) {
    if (client.has_passed(replies, 1)) return;
    runtime::fail_by_guard(
        client.roster(), nullptr,
        fmt::format("what was stored as {} before is not lost: `load` it, or else `rollback`",
                    request.name));
  }
}

/// True if every holder lists it alike.
bool is_unanimous(const worker::Stored& stored, std::span<const worker::Reply> holders) {
  const auto facts = [](const worker::Stored& x) {
    return std::tie(x.name, x.inputs, x.outputs, x.version, x.columns, x.encodings);
  };
  return std::ranges::all_of(holders, [&](const worker::Reply& reply) {
    return std::ranges::count(reply.stored, facts(stored), facts) > 0;
  });
}

/// By name, the newest that any worker has. A cheater could change the order of a client's columns
/// in its listing, so under a protocol that catches cheats all must have it.
std::map<std::string, worker::Stored> list_stored(Client& client) {
  std::map<std::string, worker::Stored> newest;
  const std::vector<worker::Reply> replies = client.ask(worker::List());
  const std::span holders = std::span(replies).first(client.roster().settings().holders);
  for (const worker::Reply& reply : replies) {
    for (const worker::Stored& stored : reply.stored) {
      if (client.roster().protocol().catches_cheating && !is_unanimous(stored, holders)) continue;
      if (newest[stored.name].epoch < stored.epoch) newest[stored.name] = stored;
    }
  }
  return newest;
}

Answer query_as(Client& client, const worker::Stored& served, const NamedArrays& given) {
  const NamedArrays inputs = plan::encoded_inputs(served.encodings, given);
  std::vector<Plan::Input> declared;
  for (const Port& port : served.inputs) {
    declared.push_back({port.name, port.dtype, port.dims, ""});
    require(inputs.contains(port.name), "{} was not given", runtime::describe(declared.back()));
  }
  for (const auto& [name, values] : inputs) {
    const runtime::Roster wanted = runtime::roster_that_holds(client.roster(), values);
    if (wanted.widens())
      client.widen(runtime::Smallness(values, wanted.widest()).roster_for(wanted, {}));
  }
  std::optional<Answer> answer;
  const auto attempt = [&] {
    Brought brought = bring(client, declared, inputs);
    const worker::Query request{served.name, served.inputs, served.outputs, brought.sizes};
    answer = ask_for(client, request, std::move(brought), served.outputs);
    return answer.has_value();
  };
  client.until_passed(attempt, nullptr);
  for (const Port& port : served.outputs) {
    if (noted_encoding(served.encodings, output_encoding_note + port.name) == Encoding::text)
      answer.value().texts.push_back(port.name);
  }
  return answer.value();
}

}  // namespace

NamedArrays Session::run(const Plan& plan, const NamedArrays& inputs) {
  const auto lock = state_->client->lock();
  Client& client = *state_->client;
  if (auto* local = dynamic_cast<client::LocalWorkers*>(&client.workers()))
    return local->run_job(plan, inputs, client.statistics());

  const plan::Program& program = PlanAccess::program(plan);
  Brought brought = bring(client, plan.inputs(), plan::encoded_inputs(plan.notes(), inputs),
                          runtime::uses_of_inputs(program));
  std::map<std::string, worker::Published> published;
  if (inputs.size() < plan.inputs().size()) published = published_inputs(client, plan);
  std::erase_if(published, [&](const auto& entry) { return inputs.contains(entry.first); });
  for (const Plan::Input& input : plan.inputs()) {
    if (inputs.contains(input.name)) continue;
    require(!input.owner.empty(), "{} was not given", runtime::describe(input));
    require(published.contains(input.name),
            "{} was not given, and {} publishes nothing called {}; `search` lists what there is",
            runtime::describe(input), input.owner, worker::published_name(input));
    runtime::match_shape(input, at_batch(published.at(input.name).port.dims, 1), brought.sizes);
  }
  const worker::Run request{worker::is_proposal(plan) ? plan : proposal_of(client, plan, published),
                            brought.names, brought.sizes, brought.public_inputs};
  std::optional<Answer> answer = ask_for(client, request, std::move(brought), plan.outputs());
  if (!answer) runtime::fail_by_guard(client.roster(), &program);
  return std::move(*answer);
}

Plan Session::propose(const Plan& plan) {
  const auto lock = state_->client->lock();
  return proposal_of(*state_->client, plan, published_inputs(*state_->client, plan));
}

void Session::save(const std::string& name, const NamedTensors& tensors,
                   const std::vector<std::string>& readers) {
  const auto lock = state_->client->lock();
  store(*state_->client, {.name = name, .readers = readers}, tensors, "save");
}

NamedTensors Session::load(const std::string& name) {
  const auto lock = state_->client->lock();
  Client& client = *state_->client;
  const std::vector<worker::Reply> replies = client.ask(worker::Load{name, client.next_id()});
  NamedTensors tensors;
  for (const Port& port : replies[0].ports)
    tensors.emplace(port.name, client.new_tensor({port.dtype, port.dims}, plan::on_shares));
  return tensors;
}

void Session::serve(const std::string& name, const Plan& plan, const NamedTensors& state,
                    const std::vector<std::string>& clients) {
  const auto lock = state_->client->lock();
  NamedTensors typed = state;
  for (const Plan::Input& input : plan.inputs()) {
    if (typed.contains(input.name))
      typed.at(input.name) = astype(typed.at(input.name), input.dtype);
  }
  store(*state_->client, {.name = name, .plan = plan, .readers = clients}, typed, "serve");
}

Answer Session::query(const std::string& name, const NamedArrays& inputs) {
  const auto lock = state_->client->lock();
  Client& client = *state_->client;
  std::map<std::string, worker::Stored>& served = state_->served;
  if (served.contains(name)) {
    const worker::Stored known = served.at(name);
    try {
      return query_as(client, known, inputs);
    } catch (const Error& error) {
      if (error.failure() != Failure::refused) throw;
      served = list_stored(client);
      if (served.contains(name) && served.at(name).inputs == known.inputs &&
          served.at(name).outputs == known.outputs &&
          served.at(name).encodings == known.encodings) {
        throw;
      }
    }
  } else {
    served = list_stored(client);
  }
  if (!served.contains(name) || served.at(name).outputs.empty())
    client.ask(worker::Query{.name = name});  // the workers say why
  return query_as(client, served.at(name), inputs);
}

std::vector<Saved> Session::saved() {
  const auto lock = state_->client->lock();
  const auto as_ports = [](const std::vector<Port>& ports) {
    std::vector<Saved::Port> result;
    result.reserve(ports.size());
    for (const Port& port : ports) result.push_back({port.name, port.dtype, port.dims});
    return result;
  };
  state_->served = list_stored(*state_->client);
  std::vector<Saved> all;
  for (const auto& [name, stored] : state_->served)
    all.push_back({name, stored.owner, stored.epoch, as_ports(stored.inputs),
                   as_ports(stored.outputs), stored.version, stored.readers, stored.columns,
                   stored.encodings});
  return all;
}

void Session::rollback(const std::string& name, std::int64_t version) {
  const auto lock = state_->client->lock();
  state_->client->ask(worker::Rollback{name, version});
}

void Session::refresh(const std::string& name) {
  const auto lock = state_->client->lock();
  state_->client->ask(worker::Refresh{name});
}

void Session::erase(const std::string& name) {
  const auto lock = state_->client->lock();
  state_->client->ask(worker::Erase{name});
}

}  // namespace tercet
