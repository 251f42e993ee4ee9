#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "net/connect/pending_link.h"
#include "worker/config.h"
#include "worker/executor.h"
#include "worker/wire.h"

namespace tercet::worker {

/// One client's session at this worker, in a thread of its own. It has its own links to the other
/// workers, and so its own keys and material.
class ClientSession {
 public:
  struct Setting {
    WorkerState& state;
    const net::TlsContext& tls;
    Membership membership;
    Principal client;
    Introduction introduction;
    /// Refuses a request that passes the client's rate.
    std::function<void()> require_turn;
    runtime::Log trace;
  };

  ClientSession(Setting setting, net::PendingLink client);
  ClientSession(const ClientSession&) = delete;
  ClientSession& operator=(const ClientSession&) = delete;
  /// Waits for its end.
  ~ClientSession() = default;

  const Principal& client() const { return setting_.client; }
  bool is_over() const { return is_over_; }

  /// Takes the connection of a worker that dials for this session. Leaves any other, and returns
  /// false.
  bool claim(net::PendingLink& pending, const Introduction& introduction);

  /// Ends it between two requests, or in the middle of one after `grace`.
  void stop(std::chrono::milliseconds grace);

 private:
  struct Peer {
    net::PendingLink pending;
    std::chrono::milliseconds silence;
  };

  void run(net::PendingLink client) noexcept;
  void note_failure(const std::string& cause, bool counts_for_health);
  net::Mesh link(net::PendingLink client);
  void connect_peers();
  void serve(net::Mesh& mesh);
  Reply answer(Executor& executor, const Message& message) const;
  void require_still_listed(const Rules& rules) const;
  std::optional<Error> interruption() const;
  Welcome welcome() const;
  std::chrono::milliseconds silence() const { return setting_.membership.file.timeouts.silence; }

  const Setting setting_;
  /// Those in force when the session began, which its client was told.
  const Limits first_limits_ = setting_.state.rules()->limits;
  std::mutex mutex_;
  std::condition_variable peer_added_;
  std::vector<std::optional<Peer>> peers_;  // by role, until they are linked
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> is_over_ = false;
  std::atomic<net::Clock::time_point> stop_by_ = net::Clock::time_point::max();
  std::jthread thread_;  // last, since it uses the members above until it is joined
};

}  // namespace tercet::worker
