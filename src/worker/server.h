#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "net/connect/tls_acceptor.h"
#include "worker/client_session.h"
#include "worker/config.h"
#include "worker/worker_state.h"

namespace tercet::worker {

/// A long-running holder or provider: what `tercet worker` is made of.
class Server {
 public:
  struct Options {
    /// For the operator, from any thread. So is `trace`, which gets each instruction.
    runtime::Log notice;
    runtime::Log trace = {};
    /// A socket that already listens, in place of the configured address.
    std::optional<net::Listener> listener = {};
  };

  /// Opens the store, and listens.
  Server(Config config, Options options);

  /// Serves until `should_stop`, which it asks ten times a second. Requests that are running then
  /// get ten seconds to finish.
  void run(const std::function<bool()>& should_stop);

  /// Takes over a changed file, for open sessions too. It refuses one that needs a restart, and
  /// then changes nothing. Call it from `should_stop`.
  void reload(Config config);

 private:
  bool receive_introduction(net::PendingLink& pending);
  void admit(net::PendingLink& pending, const std::string& text);
  void admit_client(net::PendingLink& pending, const Membership& membership,
                    Introduction introduction);
  void require_turn(const Principal& client);
  void report_dropped(const net::PendingLink& pending, const std::string& problem);

  std::vector<Membership> memberships_;
  /// What only a restart can change.
  const std::map<std::string, std::string> fixed_;
  const runtime::Log trace_;
  WorkerState state_;
  net::TlsContext tls_;
  std::vector<crypto::PublicKey> pins_;
  std::optional<net::TlsAcceptor> acceptor_;
  std::mutex mutex_;
  std::map<std::string, RateLimit> rates_;  // by a client's key
  RateLimit rejections_;
  std::int64_t session_count_ = 0;
  std::jthread metrics_;
  std::list<ClientSession> sessions_;  // last, since they use the members above until they end
};

}  // namespace tercet::worker
