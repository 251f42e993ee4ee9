#include "net/connect/connect.h"

#include <algorithm>
#include <set>

#include "base/progress.h"
#include "base/require.h"
#include "base/text.h"
#include "net/connect/peer_agreement.h"
#include "net/connect/peer_connector.h"
#include "net/tls/socket_transport.h"

namespace tercet::net {
namespace {

constexpr std::size_t most_members = 256;
constexpr std::size_t longest_name = 255;

std::vector<std::string> names_of(const std::vector<Member>& members) {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const Member& member : members) names.push_back(member.name);
  return names;
}

/// One role's way from no links to all of them, or to a failure that the others have heard of.
class MeshBuilder {
 public:
  MeshBuilder(const crypto::Identity& identity, ConnectOptions& options)
      : options_(options),
        connector_(identity, options),
        agreement_(options.self, names_of(options.members), connector_.nonce()) {
    for (RoleId role; role.index < std::ssize(options.members); ++role.index) {
      if (role != options.self) unnotified_.insert(role);
    }
  }

  std::vector<std::unique_ptr<Link>> run() {
    try {
      link_all();
      return agreement_.take_links();
    } catch (const Error& error) {
      notify_all_roles(error, stop_timeout);
      throw;
    }
  }

  void decline(const Error& error) {
    for (const RoleId role : unnotified_) connector_.expect(role);
    notify_all_roles(error, options_.connect_timeout);
  }

 private:
  void link_all() {
    const Clock::time_point deadline = Clock::now() + options_.connect_timeout;
    for (const RoleId role : unnotified_) connector_.expect(role);
    while (!agreement_.is_ready()) {
      if (Clock::now() >= deadline) time_out();
      report_progress();
      admit(connector_.wait(agreement_.interests(), std::min(deadline, agreement_.next_tick())));
      for (const RoleId role : agreement_.update()) {
        connector_.notice(fmt::format("lost the link to {}, which may be started again",
                                      options_.members[role.index].name));
        if (!agreement_.has(role)) connector_.expect(role);
      }
    }
  }

  void admit(std::vector<PeerConnector::Outcome> outcomes) {
    std::optional<Error> refusal;
    for (PeerConnector::Outcome& outcome : outcomes) {
      if (outcome.link) agreement_.add(outcome.role, std::move(outcome.link), outcome.nonce);
      if (outcome.refusal && !outcome.is_unaware) unnotified_.erase(outcome.role);
      if (!refusal) refusal = std::move(outcome.refusal);
    }
    if (refusal) throw Error(*refusal);
  }

  [[noreturn]] void time_out() {
    std::string text;
    for (const RoleId role : std::exchange(unnotified_, {})) {
      if (!agreement_.has(role))
        text += (text.empty() ? "" : ". ") + connector_.explain_absence(role);
    }
    if (!text.empty()) throw Error(Failure::peer, text);
    fail(Failure::peer, "the roles were not all linked within {}: {}",
         in_seconds(options_.connect_timeout), agreement_.explain_delay());
  }

  /// Also tells roles that arrive within `timeout`, or those that started together with
  /// this one would wait for it until their deadlines.
  void notify_all_roles(const Error& error, std::chrono::milliseconds timeout) {
    std::vector<std::unique_ptr<Link>> links = agreement_.take_duplicates();
    RoleId role;
    for (std::unique_ptr<Link>& link : agreement_.take_links()) {
      if (link) unnotified_.erase(role);
      if (link) links.push_back(std::move(link));
      ++role.index;
    }
    for (const std::unique_ptr<Link>& link : links) link->send_stop(error);

    const Clock::time_point deadline = Clock::now() + timeout;
    while (Clock::now() < deadline) {
      std::vector<pollfd> sockets = serve_until_ended(links);
      if (links.empty() && unnotified_.empty()) return;
      for (PeerConnector::Outcome& outcome : connector_.wait(std::move(sockets), deadline)) {
        if (!outcome.is_unaware) unnotified_.erase(outcome.role);
        if (!outcome.link) continue;
        outcome.link->send_stop(error);
        links.push_back(std::move(outcome.link));
      }
    }
  }

  /// Drops the links that have ended, and returns what the others wait for.
  static std::vector<pollfd> serve_until_ended(std::vector<std::unique_ptr<Link>>& links) {
    std::vector<pollfd> sockets;
    for (std::unique_ptr<Link>& link : links) {
      link->flush();
      link->drain();
      sockets.push_back(link->interest());
      sockets.back().events |= POLLIN;
      if (link->ending()) link.reset();
    }
    std::erase(links, nullptr);
    return sockets;
  }

  const ConnectOptions& options_;
  PeerConnector connector_;
  PeerAgreement agreement_;
  std::set<RoleId> unnotified_;  // the roles that would have to hear of a failure
};

}  // namespace

void require_connectable(const std::vector<Member>& members) {
  require(members.size() <= most_members, "a session has at most {} roles, not {}", most_members,
          members.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Member& later = members[i];
    require(later.name.size() <= longest_name, "a role's name has at most {} bytes", longest_name);
    for (const Member& earlier : std::span(members).first(i)) {
      require(earlier.name != later.name, "two roles are named {}; give each its own name",
              later.name);
      require(earlier.key != later.key,
              "{} and {} have the same key; each role makes its own with `tercet keygen`",
              earlier.name, later.name);
      require(earlier.address || later.address,
              "neither {} nor {} has an address, so they cannot reach each other; give one of them "
              "an address that the other can dial",
              earlier.name, later.name);
    }
  }
}

Mesh connect(const crypto::Identity& identity, ConnectOptions options) {
  require_connectable(options.members);
  ensure(options.self.index >= 0 && options.self.index < std::ssize(options.members),
         "a role must be among the members");
  require(options.connect_timeout.count() > 0 && options.silence_timeout.count() > 0,
          "a timeout must be above zero");
  const Member& self = options.members[options.self.index];
  require(identity.public_key() == self.key,
          "this private key is not that of {0}: its public key is {1}, but the session file pins "
          "{2}; give the key file of {0}, or mend the session file",
          self.name, identity.public_key().to_string(), self.key.to_string());

  std::vector<std::unique_ptr<Link>> links = MeshBuilder(identity, options).run();
  return {options.self, names_of(options.members),
          make_socket_transport(std::move(links), options.silence_timeout)};
}

void decline(const crypto::Identity& identity, ConnectOptions options, std::string_view reason) {
  const std::string& name = options.members.at(options.self.index).name;
  MeshBuilder(identity, options)
      .decline({Failure::peer, fmt::format("{} stopped: {}", name, reason)});
}

}  // namespace tercet::net
