#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "net/connect/connect.h"
#include "net/connect/greeting.h"
#include "net/connect/tcp_connector.h"
#include "net/tls/link.h"

namespace tercet::net {

/// What came of a connection with one role: a link, or a reason for everyone to stop.
struct Arrival {
  RoleId role;
  std::unique_ptr<Link> link = {};
  std::uint64_t nonce = 0;
  std::optional<Error> refusal = {};
  /// The role saw only a stranger fail its handshake, and has yet to probe this one.
  bool is_unaware = false;
};

/// Dials and accepts connections, turns strangers away, and hands on the links of real roles.
///
/// A caller with whom the keys do not match could be any stranger, so it never stops this role. It
/// only makes this role probe the addresses in its own session file, and what it finds there can.
class Reception {
 public:
  Reception(const crypto::Identity& identity, ConnectOptions& options);

  std::uint64_t nonce() const { return introduction_.hello.nonce; }

  /// Keeps dialling `role` until it arrives, if this is the role that dials.
  void expect(RoleId role);
  /// Waits for something to happen here or on `sockets`, or until `deadline`.
  std::vector<Arrival> wait(std::vector<pollfd> sockets, Clock::time_point deadline);

  /// Passes `text` on, unless it is a repeat or there have been too many.
  void notice(const std::string& text);
  /// Says that `role` has not come, and what was seen of it.
  std::string explain_absence(RoleId role) const;

 private:
  struct Sighting {
    bool dialling = false;
    bool wants_probe = false;
    std::string problem;    // with the latest connection
    std::string wrong_key;  // of the latest caller that claimed the role
  };

  bool dials(RoleId role) const;
  void take(TcpConnection call);
  void make_room();
  bool advance(Greeting& greeting, std::vector<Arrival>& arrivals);
  void probe(RoleId role, std::chrono::milliseconds delay = {});
  void end_probe(RoleId role);
  void dial_failed(RoleId role, std::string problem);
  std::optional<Error> refusal_for(const Greeting& dialled) const;
  void turn_away(const Greeting& greeting, const std::string& problem);

  const ConnectOptions& options_;
  const Introduction introduction_;
  const Clock::time_point started_at_ = Clock::now();
  TcpConnector tcp_;
  std::list<Greeting> greetings_;  // oldest first
  std::vector<Sighting> sightings_;
  std::string rejected_by_;  // the latest caller that did not accept this role's key
  std::set<std::string> notices_;
};

}  // namespace tercet::net
