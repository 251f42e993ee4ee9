#include "relay.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "net/transport.h"
#include "protocols/spdz2k/spdz2k.h"

namespace tercet::testing {
namespace {

struct Relay {
  struct Waiting {
    net::Header header;
    Relayed message;
    bool has_passed = false;
  };
  static constexpr int running = -1, ended = -2;

  /// True if no role can go on.
  bool is_stuck() {
    for (int role = 0; role < std::ssize(awaited); ++role) {
      if (awaited[role] == running) return false;
      if (awaited[role] != ended && !queues[{awaited[role], role}].empty()) return false;
    }
    return true;
  }

  const Tampering& tampering;
  /// By role: the role that it waits for.
  std::vector<int> awaited;
  RelayedRun run = {};
  std::mutex mutex = {};
  std::condition_variable changed = {};
  std::map<std::pair<int, int>, std::deque<Waiting>> queues = {};
  std::map<std::pair<int, int>, std::size_t> counts = {};
};

class RelayTransport final : public net::Transport {
 public:
  RelayTransport(Relay& relay, int self, const crypto::Key& secret) : relay_(relay), self_(self) {
    for (int peer = 0; peer < std::ssize(relay.awaited); ++peer)
      keys_.push_back(secret.derive(std::to_string((1 << self) + (1 << peer))));
  }

  void send(RoleId to, const net::Header& header, Buffer payload) override {
    const auto* first = reinterpret_cast<const std::uint8_t*>(payload.data());
    const std::lock_guard lock(relay_.mutex);
    relay_.run.sent.push_back(
        {self_, to.index, relay_.counts[{self_, to.index}]++, {first, first + payload.size()}});
    relay_.queues[{self_, to.index}].push_back({header, relay_.run.sent.back()});
    if (relay_.awaited[to.index] == self_) relay_.changed.notify_all();
  }

  net::Header peek(RoleId from) override {
    std::unique_lock lock(relay_.mutex);
    for (std::deque<Relay::Waiting>& queue = relay_.queues[{from.index, self_}];;
         queue.pop_front()) {
      relay_.awaited[self_] = from.index;
      relay_.changed.wait(lock, [&] { return !queue.empty() || relay_.is_stuck(); });
      relay_.awaited[self_] = Relay::running;
      if (queue.empty()) throw Error(Failure::peer, "a message never came");
      auto& [header, message, has_passed] = queue.front();
      if (!std::exchange(has_passed, true) && relay_.tampering)
        relay_.tampering(message, relay_.run);
      if (!message.is_dropped) return header;
    }
  }

  Buffer take(RoleId from) override {
    const std::lock_guard lock(relay_.mutex);
    std::deque<Relay::Waiting>& queue = relay_.queues[{from.index, self_}];
    const Buffer payload = Buffer::copy_of(std::as_bytes(std::span(queue.front().message.bytes)));
    queue.pop_front();
    return payload;
  }

  void wait_for_room(RoleId /*to*/) override {}
  void stop(const Error& /*error*/) override {}
  const crypto::Key& secret(RoleId peer) const override { return keys_.at(peer.index); }

 private:
  Relay& relay_;
  int self_;
  std::vector<crypto::Key> keys_;
};

}  // namespace

std::vector<Relayed> RelayedRun::between(int from, int to) const {
  std::vector<Relayed> found;
  std::ranges::copy_if(sent, std::back_inserter(found),
                       [&](const Relayed& x) { return x.from == from && x.to == to; });
  return found;
}

RelayedRun run_relayed(const RelaySettings& settings, const RoleProgram& program,
                       const Tampering& tampering) {
  const int roles = settings.holders + 1;
  const crypto::Key fresh = crypto::Key::random();
  Relay relay{tampering, std::vector(roles, Relay::running)};
  relay.run.outputs.resize(roles);
  relay.run.errors.resize(roles);
  std::vector<std::jthread> threads;
  threads.reserve(roles);
  for (int self = 0; self < roles; ++self) {
    threads.emplace_back([&, self] {
      net::Mesh mesh({self}, std::vector<std::string>(roles, "a role"),
                     std::make_unique<RelayTransport>(
                         relay, self, settings.secret != nullptr ? *settings.secret : fresh));
      try {
        const protocols::Setup setup{provider::Links(mesh), ring::Ring::bits(settings.ring_bits),
                                     settings.holders};
        relay.run.outputs[self] =
            program(*protocols::spdz2k::start(setup, settings.key_bits), self);
      } catch (const Error& error) {
        relay.run.errors[self] = error;
      }
      const std::lock_guard lock(relay.mutex);
      relay.awaited[self] = Relay::ended;
      relay.changed.notify_all();
    });
  }
  threads.clear();
  return std::move(relay.run);
}

}  // namespace tercet::testing
