#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "base/require.h"
#include "net/mesh.h"
#include "net/transport.h"

namespace tercet::net {
namespace {

/// The frames from one role to another.
struct Queue {
  std::deque<Frame> frames;
  std::size_t bytes = 0;
};

enum class Need { frame, room };

struct Wait {
  Need need;
  RoleId peer;
};

struct RoleState {
  std::string name;
  std::vector<Queue> inbox;  // by sender
  std::condition_variable wake;
  std::optional<Wait> wait;
  bool left = false;
};

/// What all the roles of one process share.
struct SharedState {
  explicit SharedState(const std::vector<std::string>& names) : roles(names.size()) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      roles[i].name = names[i];
      roles[i].inbox.resize(names.size());
    }
  }

  Queue& queue(RoleId from, RoleId to) { return roles[to.index].inbox[from.index]; }

  bool is_over(RoleId role, Wait wait) {
    return wait.need == Need::frame ? !queue(wait.peer, role).frames.empty()
                                    : queue(role, wait.peer).bytes <= most_queued;
  }

  void wake_if_over(RoleId role) {
    RoleState& state = roles[role.index];
    if (state.wait && is_over(role, *state.wait)) state.wake.notify_one();
  }

  void wake_all() {
    for (RoleState& state : roles) state.wake.notify_one();
  }

  void record(const Error& error) {
    if (!failure) failure = error;
    wake_all();
  }

  /// True if `role` waits for a role that, perhaps through others, waits for it.
  bool waits_for_itself(RoleId role) {
    RoleId at = role;
    for (std::size_t steps = 0; steps < roles.size(); ++steps) {
      const std::optional<Wait>& wait = roles[at.index].wait;
      if (!wait || is_over(at, *wait)) return false;
      at = wait->peer;
      if (at == role) return true;
    }
    return false;
  }

  std::mutex mutex;
  std::vector<RoleState> roles;
  std::optional<Error> failure;
  const crypto::Key secret = crypto::Key::random();
};

class MemoryTransport final : public Transport {
 public:
  MemoryTransport(RoleId self, std::shared_ptr<SharedState> shared)
      : self_(self), shared_(std::move(shared)) {
    for (RoleId peer; peer.index < std::ssize(shared_->roles); ++peer.index) {
      const auto [low, high] = std::minmax(self_, peer);
      secrets_.push_back(shared_->secret.derive(fmt::format("{} {}", low.index, high.index)));
    }
  }

  ~MemoryTransport() override {
    const std::lock_guard lock(shared_->mutex);
    shared_->roles[self_.index].left = true;
    shared_->wake_all();
  }

  void send(RoleId to, const Header& header, Buffer payload) override {
    const std::lock_guard lock(shared_->mutex);
    if (shared_->roles[to.index].left) return;
    Queue& queue = shared_->queue(self_, to);
    queue.bytes += header_size + payload.size();
    queue.frames.push_back({header, std::move(payload)});
    shared_->wake_if_over(to);
  }

  void wait_for_room(RoleId to) override {
    std::unique_lock lock(shared_->mutex);
    require_present(to);
    wait_for({Need::room, to}, lock);
  }

  Header peek(RoleId from) override {
    std::unique_lock lock(shared_->mutex);
    wait_for({Need::frame, from}, lock);
    return shared_->queue(from, self_).frames.front().header;
  }

  Buffer take(RoleId from) override {
    std::unique_lock lock(shared_->mutex);
    Queue& queue = shared_->queue(from, self_);
    const Buffer sent = std::move(queue.frames.front().payload);
    queue.frames.pop_front();
    queue.bytes -= header_size + sent.size();
    shared_->wake_if_over(from);
    lock.unlock();
    if (sent.data() == nullptr) return Buffer::sizes_only(sent.size());
    return Buffer::copy_of(sent.span());  // as over a network, the receiver may write to it
  }

  void stop(const Error& error) override {
    const std::lock_guard lock(shared_->mutex);
    shared_->record(error);
  }

  const crypto::Key& secret(RoleId peer) const override { return secrets_[peer.index]; }

 private:
  void require_present(RoleId peer) {
    const RoleState& state = shared_->roles[peer.index];
    if (state.left) shared_->record(left_early(state.name));
    if (shared_->failure) throw Error(*shared_->failure);
  }

  void wait_for(Wait wait, std::unique_lock<std::mutex>& lock) {
    RoleState& state = shared_->roles[self_.index];
    while (!shared_->is_over(self_, wait)) {
      require_present(wait.peer);
      state.wait = wait;
      if (shared_->waits_for_itself(self_)) {
        shared_->record(
            {Failure::other, fmt::format("internal error: {} and {} wait for each other",
                                         state.name, shared_->roles[wait.peer.index].name)});
      } else {
        state.wake.wait(lock);
      }
      state.wait.reset();
    }
  }

  RoleId self_;
  std::shared_ptr<SharedState> shared_;
  std::vector<crypto::Key> secrets_;
};

}  // namespace

std::vector<Mesh> connect_in_memory(const std::vector<std::string>& names) {
  const auto shared = std::make_shared<SharedState>(names);
  std::vector<Mesh> meshes;
  for (RoleId role; role.index < std::ssize(names); ++role.index) {
    meshes.emplace_back(role, names, std::make_unique<MemoryTransport>(role, shared));
  }
  return meshes;
}

}  // namespace tercet::net
