#include "worker/server.h"

#include <algorithm>

#include "base/require.h"
#include "base/text.h"
#include "committee/handshake.h"
#include "worker/metrics.h"

namespace tercet::worker {
namespace {

constexpr std::chrono::milliseconds poll_interval{100};
constexpr std::chrono::seconds grace{10};
constexpr std::size_t most_pending_links = 256;
/// So that connections without a pinned key cannot fill the log.
constexpr double rejections_per_second = 2;

std::vector<crypto::PublicKey> pins_of(const std::vector<Membership>& memberships,
                                       const Policy& policy) {
  std::vector<crypto::PublicKey> pins;
  for (const Membership& membership : memberships) {
    for (const net::Member& member : membership.file.members) pins.push_back(member.key);
  }
  for (const Principal& client : policy.clients)
    pins.push_back(crypto::PublicKey::parse(client.key));
  return pins;
}

std::map<std::string, std::string> fixed_in(const Config& config) {
  return {{"key", config.rules.policy.self.name + config.rules.policy.self.key},
          {"listen", config.listen.to_string()},
          {"metrics", config.metrics ? config.metrics->to_string() : ""},
          {"store", config.store}};
}

}  // namespace

Server::Server(Config config, Options options)
    : memberships_(std::move(config.memberships)),
      fixed_(fixed_in(config)),
      trace_(std::move(options.trace)),
      state_(std::move(config.rules), config.store, std::move(options.notice)),
      tls_(config.identity, state_.rules()->policy.self.name),
      pins_(pins_of(memberships_, state_.rules()->policy)) {
  const std::shared_ptr<const Rules> rules = state_.rules();
  net::Listener listener =
      options.listener ? std::move(*options.listener) : net::Listener::bind(config.listen);
  const net::Address address = listener.address();
  acceptor_.emplace(
      tls_, std::move(listener), most_pending_links,
      net::TlsAcceptor::Handlers{.pins = [this](const std::optional<RoleId>&) { return pins_; },
                                 .advance = std::bind_front(&Server::receive_introduction, this),
                                 .on_dropped = std::bind_front(&Server::report_dropped, this)});
  if (config.metrics) metrics_ = serve_metrics(net::Listener::bind(*config.metrics), state_);
  state_.notice(fmt::format("{} listens on {}", rules->policy.self.name, address.to_string()));
}

void Server::run(const std::function<bool()>& should_stop) {
  while (!should_stop()) {
    acceptor_.value().wait(net::Clock::now() + poll_interval);
    sessions_.remove_if(std::mem_fn(&ClientSession::is_over));
  }
  acceptor_.reset();
  metrics_.request_stop();
  for (ClientSession& session : sessions_) session.stop(grace);
  sessions_.clear();
}

void Server::reload(Config config) {
  for (const auto& [key, value] : fixed_in(config))
    require(value == fixed_.at(key), "`{}` has changed, which takes a restart", key);
  std::vector<crypto::PublicKey> pins = pins_of(config.memberships, config.rules.policy);
  state_.set_rules(std::move(config.rules));
  memberships_ = std::move(config.memberships);
  pins_ = std::move(pins);
}

bool Server::receive_introduction(net::PendingLink& pending) {
  const std::optional<std::string> text = pending.try_receive_text();
  if (!text) return false;
  sessions_.remove_if(std::mem_fn(&ClientSession::is_over));  // or they would count for the limits
  admit(pending, *text);
  return true;
}

void Server::admit(net::PendingLink& pending, const std::string& text) try {
  Introduction introduction = read_introduction(text);
  const auto membership = std::ranges::find_if(memberships_, [&](const Membership& own) {
    return own.committee.digest() == introduction.committee;
  });
  require(membership != memberships_.end(),
          "it is in no committee with these settings, roles and keys; use a session file that its "
          "operator has agreed to");
  if (introduction.client.empty())
    return admit_client(pending, *membership, std::move(introduction));

  require(introduction.release == committee::program_version(),
          "it runs Tercet {}, not {}; install the same release on all workers",
          committee::program_version(), printable(introduction.release, 64));
  if (std::ranges::none_of(
          sessions_, [&](ClientSession& session) { return session.claim(pending, introduction); }))
    fail(Failure::peer, "it has no such session, so it may have restarted; try again");
} catch (const Error& error) {
  state_.notice(fmt::format("turned away {}: {}", pending.key().to_string(), error.what()));
  pending.send_text(refusal_of(error));
}

void Server::admit_client(net::PendingLink& pending, const Membership& membership,
                          Introduction introduction) {
  const std::string key = pending.key().to_string();
  const std::shared_ptr<const Rules> rules = state_.rules();
  const Principal* client = rules->policy.client(key);
  require(client != nullptr, "{} is not one of its clients; ask its operator to add it", key);
  const Committee& committee = membership.committee;
  const RoleId last{committee.size() - 1};
  require(committee.roster().is_holder(last) || committee.role(last).key != key,
          "a provider may not be a client of its own committee");

  const Limits& limits = rules->limits;
  const auto own = std::ranges::count(
      sessions_, key, [](const ClientSession& session) { return session.client().key; });
  require(static_cast<double>(own) < limits.sessions_per_client,
          "{} has {} session(s) open, which is the limit sessions_per_client; close one",
          client->name, own);
  require(static_cast<double>(sessions_.size()) < limits.sessions,
          "it has {} session(s) open, which is the limit sessions; try again later",
          sessions_.size());
  require_turn(*client);

  runtime::Log trace;
  if (trace_) {
    trace = [this, who = fmt::format("{} #{}", client->name, ++session_count_)](
                const std::string& step) { trace_(fmt::format("{}: {}", who, step)); };
  }
  try {
    sessions_.emplace_back(
        ClientSession::Setting{state_, tls_, membership, *client, std::move(introduction),
                               [this, own = *client] { require_turn(own); }, std::move(trace)},
        std::move(pending));
  } catch (const std::system_error& error) {
    state_.notice(fmt::format("cannot start a session of {}: {}", client->name, error.what()));
  }
}

void Server::require_turn(const Principal& client) {
  const double rate = state_.rules()->limits.requests_per_second;
  const std::lock_guard lock(mutex_);
  require(rates_[client.key].take(rate),
          "{} has passed the limit requests_per_second, which is {}; wait, and try again",
          client.name, rate);
}

void Server::report_dropped(const net::PendingLink& pending, const std::string& problem) {
  if (!rejections_.take(rejections_per_second)) return;
  const std::optional<net::Claim>& claim = pending.stream().claim();
  state_.notice(fmt::format("dropped a connection from {}{}: {}", pending.remote().host,
                            claim && claim->key ? " with the key " + claim->key->to_string() : "",
                            problem));
}

}  // namespace tercet::worker
