#include "net/connect/peer_connector.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/require.h"
#include "base/text.h"

namespace tercet::net {
namespace {

using std::chrono::milliseconds;

/// A real role whose connection is dropped for want of room dials again.
constexpr std::size_t most_pending_links = 64;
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

PeerConnector::PeerConnector(const crypto::Identity& identity, ConnectOptions& options)
    : options_(options),
      tls_(identity, self().name),
      hello_(hello_from(options)),
      acceptor_(tls_, listener_from(options), most_pending_links,
                {.pins = std::bind_front(&PeerConnector::pins, this),
                 .advance = std::bind_front(&PeerConnector::swap_hellos, this),
                 .on_dropped = std::bind_front(&PeerConnector::on_dropped, this),
                 .on_dial_failed = std::bind_front(&PeerConnector::end_dial, this)}),
      peers_(options.members.size()) {}

bool PeerConnector::dials(RoleId role) const {
  return member(role).address && (options_.self > role || !self().address);
}

void PeerConnector::expect(RoleId role) {
  PeerState& peer = peers_[role.index];
  if (!dials(role) || std::exchange(peer.is_dialling, true)) return;
  // Redialling adds an eighth to the time that this role has waited anyway.
  const auto waited = std::chrono::duration_cast<milliseconds>(Clock::now() - started_at_);
  const milliseconds delay = std::clamp(waited / 8, shortest_redial, longest_redial);
  acceptor_.dial(role, *member(role).address, peer.problem.empty() ? milliseconds(0) : delay);
}

std::vector<PeerConnector::Outcome> PeerConnector::wait(std::vector<pollfd> sockets,
                                                        Clock::time_point deadline) {
  acceptor_.wait(deadline, std::move(sockets));
  return std::exchange(outcomes_, {});
}

std::vector<crypto::PublicKey> PeerConnector::pins(const std::optional<RoleId>& dialled) const {
  if (dialled) return {member(*dialled).key};
  std::vector<crypto::PublicKey> keys;
  for (const Member& other : options_.members) {
    if (other.key != self().key) keys.push_back(other.key);
  }
  return keys;
}

bool PeerConnector::swap_hellos(PendingLink& link) {
  const auto peer = std::ranges::find(options_.members, link.key(), &Member::key);
  const RoleId role{static_cast<int>(peer - options_.members.begin())};
  const bool is_probe = link.dialled() && !dials(role);
  if (!is_probe && !link.has_sent()) link.send(encode(hello_));
  const std::span<const std::byte> preamble = link.peek(preamble_size);
  if (preamble.empty()) return false;
  if (is_probe) {
    end_dial(role, "");
    return true;
  }
  try {
    const std::span<const std::byte> bytes =
        link.peek(hello_size(preamble.first<preamble_size>(), self().name, peer->name));
    if (bytes.empty()) return false;
    const std::optional<Hello> theirs = decode_hello(bytes);
    require(theirs.has_value(), "{} sent a malformed hello; check what runs there", peer->name);
    require_same_roles(hello_, *theirs, self().name, peer->name);
    outcomes_.push_back(
        {role, link.into_link(peer->name, hello_.silence_timeout, theirs->silence_timeout),
         theirs->nonce});
    PeerState& state = peers_[role.index];
    state = {.is_dialling = state.is_dialling && !dials(role),  // a probe may be under way
             .problem = "it was linked, but the link was lost"};
  } catch (const Error& error) {
    outcomes_.push_back({.role = role, .refusal = error});
  }
  return true;
}

void PeerConnector::probe(RoleId role, milliseconds delay) {
  if (role == options_.self || !member(role).address || dials(role)) return;
  PeerState& peer = peers_[role.index];
  peer.wants_probe = std::exchange(peer.is_dialling, true);
  if (!peer.wants_probe) acceptor_.dial(role, *member(role).address, delay);
}

/// After a probe, or a dial that gave no link. Starts the next one, if one is due.
void PeerConnector::end_dial(RoleId role, const std::string& problem) {
  PeerState& peer = peers_[role.index];
  peer.is_dialling = false;
  if (dials(role)) {
    peer.problem = problem;
    expect(role);
  } else if (peer.wants_probe) {
    probe(role, between_probes);
  }
}

void PeerConnector::on_dropped(const PendingLink& link, const std::string& problem) {
  if (!link.dialled()) return report_dropped(link, problem);
  const RoleId role = *link.dialled();
  std::optional<Error> refusal = refusal_for(link);
  if (!refusal) return end_dial(role, "something answered, but " + problem);
  outcomes_.push_back(
      {.role = role, .refusal = std::move(refusal), .is_unaware = self().address && dials(role)});
}

std::optional<Error> PeerConnector::refusal_for(const PendingLink& outgoing) const {
  const RoleId role = outgoing.dialled().value();
  const Member& peer = member(role);
  if (outgoing.stream().has_ended(TlsEnd::Cause::our_key_rejected) && outgoing.is_authenticated()) {
    return Error(
        Failure::refused,
        fmt::format("{0} rejected the key of {1}, {2}: the session file of {0} pins another "
                    "key for {1}, or has no such role; give every role the same file",
                    peer.name, self().name, self().key.to_string()));
  }
  if (!outgoing.stream().has_ended(TlsEnd::Cause::their_key_rejected)) return std::nullopt;

  const Claim& claim = outgoing.stream().claim().value();
  // This role never needed the address that it probes, which may lead to some other server.
  if (!dials(role) && claim.name != peer.name) return std::nullopt;
  const auto owner = std::ranges::find(options_.members, claim.key, &Member::key);
  return Error(
      Failure::refused,
      fmt::format("wrong key at {0}, the address of {1}: it is {2}, but the session file of "
                  "{3} pins {4}; check the address and the key of {1}",
                  outgoing.remote().to_string(), peer.name,
                  owner != options_.members.end() ? "that of " + owner->name : key_in(claim),
                  self().name, peer.key.to_string()));
}

void PeerConnector::report_dropped(const PendingLink& incoming, const std::string& problem) {
  const std::string& host = incoming.remote().host;
  if (incoming.stream().has_ended(TlsEnd::Cause::our_key_rejected)) {
    rejected_by_ = host;
    for (RoleId role; role.index < std::ssize(peers_); ++role.index) probe(role);
  }
  if (!incoming.stream().has_ended(TlsEnd::Cause::their_key_rejected))
    return notice(fmt::format("dropped a connection from {}: {}", host, problem));

  const Claim& claim = incoming.stream().claim().value();
  const auto claimed = std::ranges::find(options_.members, claim.name, &Member::name);
  if (claimed == options_.members.end()) {
    return notice(
        fmt::format("rejected a connection from {}: it claimed to be \"{}\", which is not "
                    "a role in the session file",
                    host, printable(claim.name, longest_claimed_name)));
  }
  const RoleId role{static_cast<int>(claimed - options_.members.begin())};
  probe(role);
  std::string& wrong_key = peers_[role.index].wrong_key;
  wrong_key = fmt::format(
      "a connection from {} claimed to be {}, but its key ({}) differs from the "
      "one that the session file pins",
      host, claim.name, key_in(claim));
  notice(wrong_key + "; it was rejected");
}

void PeerConnector::notice(const std::string& text) {
  if (!options_.on_notice || notices_.size() >= most_notices || !notices_.insert(text).second)
    return;
  options_.on_notice(text);
  if (notices_.size() == most_notices) options_.on_notice("further notices are left out");
}

std::string PeerConnector::explain_absence(RoleId role) const {
  const Member& absent = member(role);
  const PeerState& peer = peers_[role.index];
  const std::string timeout = in_seconds(options_.connect_timeout);
  if (dials(role)) {
    const bool is_pending =
        std::ranges::count(acceptor_.pending(), role, &PendingLink::dialled) > 0;
    const std::string latest = peer.problem.empty() ? "no answer" : peer.problem;
    return fmt::format(
        "{} could not be reached at {} within {} ({}); check that it runs, its address and any "
        "firewall",
        absent.name, absent.address->to_string(), timeout,
        is_pending ? "something answered, but did not finish the handshake" : latest);
  }

  const std::string text = fmt::format("{} did not connect within {}", absent.name, timeout);
  if (!peer.wrong_key.empty()) return text + ": " + peer.wrong_key;
  if (!peer.problem.empty()) return text + ": " + peer.problem;
  if (!rejected_by_.empty()) {
    return fmt::format(
        "{}: a caller at {} rejected the key of {}; give every role the same session file", text,
        rejected_by_, self().name);
  }
  return fmt::format("{}; check that it runs, has the same session file, and can reach {}", text,
                     self().address->to_string());
}

}  // namespace tercet::net
