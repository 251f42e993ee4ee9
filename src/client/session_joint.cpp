// What only a joint session has.

#include "base/require.h"
#include "client/client.h"
#include "client/joint_workers.h"
#include "tercet/session.h"

namespace tercet {
namespace {

client::JointWorkers& joint_workers(client::Client& client, std::string_view operation) {
  auto* workers = dynamic_cast<client::JointWorkers*>(&client.workers());
  require(workers != nullptr, "{}: this is only for a session that `join` gave", operation);
  return *workers;
}

}  // namespace

std::optional<Session> Session::join(const PartyOptions& options) {
  const auto workers = std::make_shared<client::JointWorkers>(options);
  if (std::ranges::count(workers->committee().holders(), options.role) > 0)
    return Session(std::make_shared<State>(State{client::Client::start(workers)}));
  workers->provide();
  return std::nullopt;
}

std::optional<Array> Session::reveal_to(const Tensor& value, const std::string& holder) {
  const auto lock = state_->client->lock();
  client::Client& client = *state_->client;
  client::JointWorkers& workers = joint_workers(client, "reveal_to");
  workers.set_recipient(client.roster().holder(holder, "reveal_to: the recipient"));
  const std::shared_ptr<void> restore(nullptr, [&](void*) { workers.set_recipient({}); });
  return client.reveal(value);
}

std::vector<std::string> Session::announce(const std::string& text) {
  const auto lock = state_->client->lock();
  return joint_workers(*state_->client, "announce").announce(text);
}

}  // namespace tercet
