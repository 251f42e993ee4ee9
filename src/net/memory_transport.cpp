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

struct Seat {
  std::string name;
  std::vector<Queue> inbox;  // by sender
  std::condition_variable wake;
  std::optional<Wait> wait;
  bool left = false;
};

/// What all the roles of one process share.
struct Table {
  explicit Table(const std::vector<std::string>& names) : seats(names.size()) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      seats[i].name = names[i];
      seats[i].inbox.resize(names.size());
    }
  }

  Queue& queue(RoleId from, RoleId to) { return seats[to.index].inbox[from.index]; }

  bool is_over(RoleId role, Wait wait) {
    return wait.need == Need::frame ? !queue(wait.peer, role).frames.empty()
                                    : queue(role, wait.peer).bytes <= most_queued;
  }

  void wake_if_over(RoleId role) {
    Seat& seat = seats[role.index];
    if (seat.wait && is_over(role, *seat.wait)) seat.wake.notify_one();
  }

  void wake_all() {
    for (Seat& seat : seats) seat.wake.notify_one();
  }

  void record(const Error& error) {
    if (!failure) failure = error;
    wake_all();
  }

  /// True if `role` waits for a role that, perhaps through others, waits for it.
  bool waits_for_itself(RoleId role) {
    RoleId at = role;
    for (std::size_t steps = 0; steps < seats.size(); ++steps) {
      const std::optional<Wait>& wait = seats[at.index].wait;
      if (!wait || is_over(at, *wait)) return false;
      at = wait->peer;
      if (at == role) return true;
    }
    return false;
  }

  std::mutex mutex;
  std::vector<Seat> seats;
  std::optional<Error> failure;
  const crypto::Key secret = crypto::Key::random();
};

class MemoryTransport final : public Transport {
 public:
  MemoryTransport(RoleId self, std::shared_ptr<Table> table)
      : self_(self), table_(std::move(table)) {
    for (RoleId peer; peer.index < std::ssize(table_->seats); ++peer.index) {
      const auto [low, high] = std::minmax(self_, peer);
      secrets_.push_back(table_->secret.derive(fmt::format("{} {}", low.index, high.index)));
    }
  }

  ~MemoryTransport() override {
    const std::lock_guard lock(table_->mutex);
    table_->seats[self_.index].left = true;
    table_->wake_all();
  }

  void send(RoleId to, const Header& header, Buffer payload) override {
    const std::lock_guard lock(table_->mutex);
    if (table_->seats[to.index].left) return;
    Queue& queue = table_->queue(self_, to);
    queue.bytes += header_size + payload.size();
    queue.frames.push_back({header, std::move(payload)});
    table_->wake_if_over(to);
  }

  void wait_for_room(RoleId to) override {
    std::unique_lock lock(table_->mutex);
    require_present(to);
    wait_for({Need::room, to}, lock);
  }

  Header peek(RoleId from) override {
    std::unique_lock lock(table_->mutex);
    wait_for({Need::frame, from}, lock);
    return table_->queue(from, self_).frames.front().header;
  }

  Buffer take(RoleId from) override {
    std::unique_lock lock(table_->mutex);
    Queue& queue = table_->queue(from, self_);
    const Buffer sent = std::move(queue.frames.front().payload);
    queue.frames.pop_front();
    queue.bytes -= header_size + sent.size();
    table_->wake_if_over(from);
    lock.unlock();
    if (sent.data() == nullptr) return Buffer::sizes_only(sent.size());
    return Buffer::copy_of(sent.span());  // as over a network, the receiver may write to it
  }

  void stop(const Error& error) override {
    const std::lock_guard lock(table_->mutex);
    table_->record(error);
  }

  const crypto::Key& secret(RoleId peer) const override { return secrets_[peer.index]; }

 private:
  void require_present(RoleId peer) {
    const Seat& seat = table_->seats[peer.index];
    if (seat.left) table_->record(left_early(seat.name));
    if (table_->failure) throw Error(*table_->failure);
  }

  void wait_for(Wait wait, std::unique_lock<std::mutex>& lock) {
    Seat& seat = table_->seats[self_.index];
    while (!table_->is_over(self_, wait)) {
      require_present(wait.peer);
      seat.wait = wait;
      if (table_->waits_for_itself(self_)) {
        table_->record(
            {Failure::other, fmt::format("internal error: {} and {} wait for each other", seat.name,
                                         table_->seats[wait.peer.index].name)});
      } else {
        seat.wake.wait(lock);
      }
      seat.wait.reset();
    }
  }

  RoleId self_;
  std::shared_ptr<Table> table_;
  std::vector<crypto::Key> secrets_;
};

}  // namespace

std::vector<Mesh> connect_in_memory(const std::vector<std::string>& names) {
  const auto table = std::make_shared<Table>(names);
  std::vector<Mesh> meshes;
  for (RoleId role; role.index < std::ssize(names); ++role.index) {
    meshes.emplace_back(role, names, std::make_unique<MemoryTransport>(role, table));
  }
  return meshes;
}

}  // namespace tercet::net
