// A session's tensors. session_plans.cpp has its plans and what it saves.

#include "tercet/session.h"

#include <algorithm>

#include "base/require.h"
#include "base/shapes.h"
#include "base/text.h"
#include "client/client.h"
#include "client/local_workers.h"
#include "client/remote_workers.h"

namespace tercet {
namespace {

using client::Client;
using plan::on_shares;
using plan::Place;

Place place_at(const Client& client, const std::string& worker, const std::string& operation) {
  require(client.roster().settings().modulus.empty(),
          "{}: a worker cannot compute alone under a modulus; choose a ring", operation);
  return plan::place_of(client.roster().holder(worker, operation + ": the worker"));
}

Tensor move_to(Client& client, const Tensor& value, Place place, std::string_view operation) {
  client.require_own(value, operation);
  if (TensorAccess::node(value)->place == place) return value;
  client.compute({&value, 1}, operation);
  Tensor moved = client.new_tensor({value.dtype(), value.dims()}, place);
  client.ask(worker::Move{Client::id_of(value), Client::id_of(moved), place});
  return moved;
}

}  // namespace

bool client::matches(const std::vector<std::string>& words, const std::string& name,
                     const std::string& description, const std::vector<std::string>& tags) {
  return std::ranges::all_of(words, [&](const std::string& word) {
    const auto is_in = [&](const std::string& text) {
      return lower_case(text).find(lower_case(word)) != std::string::npos;
    };
    return is_in(name) || is_in(description) ||
           std::ranges::count(tags, lower_case(word), lower_case) > 0;
  });
}

Session Session::local(const Settings& settings) {
  return Session(std::make_shared<State>(
      State{Client::start(std::make_shared<client::LocalWorkers>(settings))}));
}

Session Session::connect(const ClientOptions& options) {
  return Session(std::make_shared<State>(
      State{Client::start(std::make_shared<client::RemoteWorkers>(options))}));
}

std::optional<Session> Session::of(const Tensor& value) {
  const std::shared_ptr<const plan::TensorOwner>& home = TensorAccess::node(value)->home;
  if (!home || home->holders.empty()) return std::nullopt;
  const auto client = std::static_pointer_cast<Client>(home->client.lock());
  require(client != nullptr, "the tensor's session has ended; keep the Session while you use it");
  return Session(std::make_shared<State>(State{client}));
}

Settings Session::settings() const {
  const auto lock = state_->client->lock();
  return state_->client->roster().settings();
}

void Session::ask_for_precision(int frac_bits) {
  const auto lock = state_->client->lock();
  runtime::Roster wanted = state_->client->roster();
  while (wanted.refines() && wanted.wider() && wanted.settings().frac_bits < frac_bits)
    wanted = wanted.at_level(wanted.level() + 1);
  state_->client->widen(wanted);
}

std::vector<std::string> Session::roles() const {
  const auto lock = state_->client->lock();
  return state_->client->roster().names();
}

std::vector<std::string> Session::holders() const {
  const auto lock = state_->client->lock();
  return state_->client->workers().committee().holders();
}

std::string Session::name() const {
  const auto lock = state_->client->lock();
  return state_->client->workers().self().name;
}

Tensor Session::share(const Array& value, const std::string& owner) {
  const auto lock = state_->client->lock();
  Client& client = *state_->client;
  std::optional<RoleId> source = client.workers().usual_owner();
  if (!owner.empty()) {
    const RoleId named = client.roster().holder(owner, "share: the owner");
    if (source) source = named;
  }
  return client.bring(value, source ? plan::place_of(*source) : on_shares, source.has_value(),
                      "share: the value");
}

Tensor Session::share(const Tensor& value) {
  const auto lock = state_->client->lock();
  return move_to(*state_->client, value, on_shares, "share");
}

Tensor Session::send(const Array& value, const std::string& worker) {
  return send_copies(value, {worker});
}

Tensor Session::send_copies(const Array& value, const std::vector<std::string>& workers) {
  const auto lock = state_->client->lock();
  require(!workers.empty(), "send: name at least one worker");
  Place place = 0;
  for (const std::string& worker : workers) place |= place_at(*state_->client, worker, "send");
  return state_->client->bring(value, place, false, "send: the value");
}

Tensor Session::move(const Tensor& value, const std::string& worker) {
  const auto lock = state_->client->lock();
  return move_to(*state_->client, value, place_at(*state_->client, worker, "move"), "move");
}

std::vector<std::string> Session::location(const Tensor& value) const {
  state_->client->require_own(value, "location");
  return plan::holders_at(TensorAccess::node(value)->place, holders());
}

void Session::compute(const std::vector<Tensor>& values) {
  const auto lock = state_->client->lock();
  state_->client->catch_up(values);
}

Array Session::reveal(const Tensor& value) {
  const auto lock = state_->client->lock();
  return state_->client->reveal(value).value();
}

std::vector<Dataset> Session::search(const std::vector<std::string>& words) {
  const auto lock = state_->client->lock();
  Client& client = *state_->client;
  const std::vector<worker::Reply> replies = client.ask(worker::List());
  std::vector<Dataset> found;
  for (RoleId role; client.roster().is_holder(role); ++role.index) {
    for (const worker::Published& listing : replies[role.index].published) {
      const worker::Port& port = listing.port;
      if (!listing.table.empty() ||
          !client::matches(words, port.name, listing.description, listing.tags))
        continue;
      const Tensor tensor = client.new_tensor({port.dtype, port.dims}, plan::place_of(role));
      client.ask(worker::Open{Client::id_of(tensor), port, plan::place_of(role), listing.version});
      found.push_back({client.roster().names()[role.index], port.name, listing.version,
                       listing.description, listing.tags, tensor});
      for (const std::string& name : listing.columns)  // which are bytes of the owner's file
        found.back().columns.push_back(printable(name, name.size()));
    }
  }
  return found;
}

Statistics Session::statistics() const {
  const auto lock = state_->client->lock();
  return state_->client->statistics();
}

bool Session::operator==(const Session& other) const {
  return state_->client == other.state_->client;
}

void Session::close() {
  const auto lock = state_->client->lock();
  state_->client->workers().close();
}

}  // namespace tercet
