#include "net/connect/reception.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/require.h"
#include "base/text.h"

namespace tercet::net {
namespace {

using std::chrono::milliseconds;

constexpr std::chrono::seconds greeting_timeout{10};
constexpr std::size_t most_greetings = 64;
constexpr std::size_t most_notices = 32;
constexpr std::size_t longest_claimed_name = 64;
constexpr milliseconds shortest_redial{2};
constexpr milliseconds longest_redial{500};
/// Before a probe that was asked for while another was under way.
constexpr milliseconds between_probes{200};

Hello hello_from(const ConnectOptions& options) {
  std::array<std::byte, 8> random{};
  crypto::os_random(random);
  Hello hello{.nonce = get_number(random) | 1, .silence_timeout = options.silence_timeout};
  for (const Member& member : options.members) {
    hello.roles.push_back({member.name, member.key.to_string(), member.address.has_value()});
  }
  return hello;
}

std::optional<Listener> listener_from(ConnectOptions& options) {
  if (options.listener) return std::exchange(options.listener, std::nullopt);
  const std::optional<Address>& own = options.members[options.self.index].address;
  if (!options.listen && !own) return std::nullopt;
  return Listener::bind(options.listen ? *options.listen : *own);
}

std::string key_in(const Claim& claim) {
  return claim.key ? claim.key->to_string() : "not an Ed25519 key";
}

}  // namespace

Reception::Reception(const crypto::Identity& identity, ConnectOptions& options)
    : options_(options),
      introduction_{options.self, options.members,
                    TlsContext(identity, options.members[options.self.index].name),
                    hello_from(options)},
      tcp_(listener_from(options)),
      sightings_(options.members.size()) {}

bool Reception::dials(RoleId role) const {
  return options_.members[role.index].address &&
         (options_.self > role || !options_.members[options_.self.index].address);
}

void Reception::expect(RoleId role) {
  Sighting& sighting = sightings_[role.index];
  if (!dials(role) || std::exchange(sighting.dialling, true)) return;
  // Redialling adds an eighth to the time that this role has waited anyway.
  const auto waited = std::chrono::duration_cast<milliseconds>(Clock::now() - started_at_);
  const milliseconds delay = std::clamp(waited / 8, shortest_redial, longest_redial);
  tcp_.dial(role, *options_.members[role.index].address,
            sighting.problem.empty() ? milliseconds(0) : delay);
}

std::vector<Arrival> Reception::wait(std::vector<pollfd> sockets, Clock::time_point deadline) {
  for (const Greeting& greeting : greetings_) sockets.push_back(greeting.interest());
  for (TcpConnection& call : tcp_.wait(sockets, deadline)) take(std::move(call));
  std::vector<Arrival> arrivals;
  for (auto greeting = greetings_.begin(); greeting != greetings_.end();) {
    greeting = advance(*greeting, arrivals) ? greetings_.erase(greeting) : std::next(greeting);
  }
  make_room();
  return arrivals;
}

void Reception::take(TcpConnection call) {
  const bool is_probe = call.dialled && !dials(*call.dialled);
  if (call.socket.number() >= 0) {
    greetings_.emplace_back(introduction_, std::move(call), is_probe);
  } else if (is_probe) {
    end_probe(*call.dialled);
  } else {
    dial_failed(call.dialled.value(), std::move(call.problem));
  }
}

/// Drops callers of the host that has the most: silent ones first, then the oldest. A real role
/// that is dropped dials again.
void Reception::make_room() {
  while (greetings_.size() > most_greetings) {
    std::map<std::string, int> crowd;
    for (const Greeting& greeting : greetings_) crowd[greeting.remote().host] += 1;
    const auto victim = std::ranges::max_element(greetings_, {}, [&](const Greeting& greeting) {
      return std::tuple(!greeting.dialled(), crowd[greeting.remote().host],
                        greeting.stream().socket().total_read() == 0);
    });
    if (victim->dialled()) return;
    turn_away(*victim, "too many connections were waiting");
    greetings_.erase(victim);
  }
}

/// Returns true when the greeting is over, for better or worse.
bool Reception::advance(Greeting& greeting, std::vector<Arrival>& arrivals) {
  try {
    if (greeting.advance()) {
      const RoleId role = greeting.peer().value();
      if (greeting.is_probe()) {
        end_probe(role);
        return true;
      }
      arrivals.push_back({role, greeting.into_link(), greeting.peer_nonce()});
      Sighting& sighting = sightings_[role.index];
      sighting = {.dialling = sighting.dialling && !dials(role),  // a probe may be under way
                  .problem = "it was linked, but the link was lost"};
      return true;
    }
  } catch (const Error& error) {
    if (!greeting.peer()) throw;
    arrivals.push_back({.role = *greeting.peer(), .refusal = error});
    return true;
  }

  const std::optional<TlsEnd>& end = greeting.stream().end();
  if (!end && Clock::now() < greeting.started_at() + greeting_timeout) return false;
  std::string problem = end ? end->text : "no handshake within " + in_seconds(greeting_timeout);
  if (!greeting.dialled()) {
    turn_away(greeting, problem);
  } else if (std::optional<Error> refusal = refusal_for(greeting)) {
    const RoleId role = *greeting.dialled();
    const bool can_be_probed = options_.members[options_.self.index].address.has_value();
    arrivals.push_back({.role = role,
                        .refusal = std::move(refusal),
                        .is_unaware = can_be_probed && !greeting.is_probe()});
  } else if (greeting.is_probe()) {
    end_probe(*greeting.dialled());
  } else {
    dial_failed(*greeting.dialled(), "something answered, but " + problem);
  }
  return true;
}

/// Only for a role that this one does not dial anyway.
void Reception::probe(RoleId role, milliseconds delay) {
  const std::optional<Address>& address = options_.members[role.index].address;
  if (role == options_.self || !address || dials(role)) return;
  Sighting& sighting = sightings_[role.index];
  sighting.wants_probe = std::exchange(sighting.dialling, true);
  if (!sighting.wants_probe) tcp_.dial(role, *address, delay);
}

void Reception::end_probe(RoleId role) {
  Sighting& sighting = sightings_[role.index];
  sighting.dialling = false;
  if (sighting.wants_probe) probe(role, between_probes);
}

void Reception::dial_failed(RoleId role, std::string problem) {
  sightings_[role.index].dialling = false;
  sightings_[role.index].problem = std::move(problem);
  expect(role);
}

std::optional<Error> Reception::refusal_for(const Greeting& dialled) const {
  const std::optional<TlsEnd>& end = dialled.stream().end();
  const Member& self = options_.members[options_.self.index];
  const Member& peer = options_.members[dialled.dialled()->index];
  if (end && end->cause == TlsEnd::Cause::our_key_rejected && dialled.peer()) {
    return Error(
        Failure::refused,
        fmt::format("{0} rejected the key of {1}, {2}: the session file of {0} pins another "
                    "key for {1}, or has no such role; give every role the same file",
                    peer.name, self.name, self.key.to_string()));
  }
  if (!end || end->cause != TlsEnd::Cause::their_key_rejected) return std::nullopt;

  const Claim& claim = dialled.stream().claim().value();
  // This role never needed that address, so it may lead from here to some other server.
  if (dialled.is_probe() && claim.name != peer.name) return std::nullopt;
  const auto owner = std::ranges::find(options_.members, claim.key, &Member::key);
  return Error(
      Failure::refused,
      fmt::format("wrong key at {0}, the address of {1}: it is {2}, but the session file of "
                  "{3} pins {4}; check the address and the key of {1}",
                  dialled.remote().to_string(), peer.name,
                  owner != options_.members.end() ? "that of " + owner->name : key_in(claim),
                  self.name, peer.key.to_string()));
}

void Reception::turn_away(const Greeting& greeting, const std::string& problem) {
  const std::string& host = greeting.remote().host;
  const std::optional<TlsEnd>& end = greeting.stream().end();
  if (end && end->cause == TlsEnd::Cause::our_key_rejected) {
    rejected_by_ = host;
    for (RoleId role; role.index < std::ssize(sightings_); ++role.index) probe(role);
  }
  if (!end || end->cause != TlsEnd::Cause::their_key_rejected) {
    return notice(fmt::format("dropped a connection from {}: {}", host, problem));
  }

  const Claim& claim = greeting.stream().claim().value();
  const auto claimed = std::ranges::find(options_.members, claim.name, &Member::name);
  if (claimed == options_.members.end()) {
    return notice(
        fmt::format("rejected a connection from {}: it claimed to be \"{}\", which is not "
                    "a role in the session file",
                    host, printable(claim.name, longest_claimed_name)));
  }
  const RoleId role{static_cast<int>(claimed - options_.members.begin())};
  probe(role);
  std::string& wrong_key = sightings_[role.index].wrong_key;
  wrong_key = fmt::format(
      "a connection from {} claimed to be {}, but its key ({}) differs from the "
      "one that the session file pins",
      host, claim.name, key_in(claim));
  notice(wrong_key + "; it was rejected");
}

void Reception::notice(const std::string& text) {
  if (!options_.on_notice || notices_.size() >= most_notices || !notices_.insert(text).second)
    return;
  options_.on_notice(text);
  if (notices_.size() == most_notices) options_.on_notice("further notices are left out");
}

std::string Reception::explain_absence(RoleId role) const {
  const Member& member = options_.members[role.index];
  const Sighting& sighting = sightings_[role.index];
  const std::string timeout = in_seconds(options_.connect_timeout);
  if (dials(role)) {
    const bool greeting =
        std::ranges::find(greetings_, role, &Greeting::dialled) != greetings_.end();
    const std::string latest = sighting.problem.empty() ? "no answer" : sighting.problem;
    return fmt::format(
        "{} could not be reached at {} within {} ({}); check that it runs, its address and any "
        "firewall",
        member.name, member.address->to_string(), timeout,
        greeting ? "something answered, but did not finish the handshake" : latest);
  }

  const Member& self = options_.members[options_.self.index];
  const std::string absent = fmt::format("{} did not connect within {}", member.name, timeout);
  if (!sighting.wrong_key.empty()) return absent + ": " + sighting.wrong_key;
  if (!sighting.problem.empty()) return absent + ": " + sighting.problem;
  if (!rejected_by_.empty()) {
    return fmt::format(
        "{}: a caller at {} rejected the key of {}; give every role the same session file", absent,
        rejected_by_, self.name);
  }
  return fmt::format("{}; check that it runs, has the same session file, and can reach {}", absent,
                     self.address->to_string());
}

}  // namespace tercet::net
