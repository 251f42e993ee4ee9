#include "net/shaping.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>
#include <utility>

#include "net/transport.h"

namespace tercet::net {
namespace {

using Clock = std::chrono::steady_clock;

/// How often a sender that waits for room looks for a failure.
constexpr auto longest_nap = std::chrono::milliseconds(50);

Clock::duration duration_of(double seconds) {
  return std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(seconds));
}

/// Frames travel at once, each behind an empty one whose label says when it is due.
class ShapedTransport final : public Transport {
 public:
  ShapedTransport(std::unique_ptr<Transport> inner, LinkShape shape)
      : inner_(std::move(inner)), shape_(shape) {}

  void send(RoleId to, const Header& header, Buffer payload) override {
    Clock::time_point& free = free_from_[to];
    free = std::max(free, Clock::now()) + time_for(header_size + header.size);
    const Clock::time_point due = free + duration_of(shape_.round_trip_seconds / 2);
    inner_->send(to, {.label = static_cast<std::uint64_t>(due.time_since_epoch().count())}, {});
    inner_->send(to, header, std::move(payload));
  }

  void wait_for_room(RoleId to) override {
    const Clock::time_point room = free_from_[to] - time_for(most_queued);
    inner_->wait_for_room(to);
    while (Clock::now() < room) {
      std::this_thread::sleep_until(std::min(room, Clock::now() + longest_nap));
      inner_->wait_for_room(to);
    }
  }

  Header peek(RoleId from) override {
    if (!next_due_.contains(from)) {
      const auto stamp = static_cast<Clock::rep>(inner_->peek(from).label);
      inner_->take(from);
      next_due_[from] = Clock::time_point(Clock::duration(stamp));
    }
    return inner_->peek(from);
  }

  Buffer take(RoleId from) override {
    Buffer payload = inner_->take(from);
    std::this_thread::sleep_until(next_due_.at(from));
    next_due_.erase(from);
    return payload;
  }

  void stop(const Error& error) override { inner_->stop(error); }

  const crypto::Key& secret(RoleId peer) const override { return inner_->secret(peer); }

 private:
  Clock::duration time_for(std::uint64_t bytes) const {
    return duration_of(shape_.seconds_for(static_cast<double>(bytes)));
  }

  std::unique_ptr<Transport> inner_;
  LinkShape shape_;
  std::map<RoleId, Clock::time_point> free_from_;  // when the last byte for a peer will have left
  std::map<RoleId, Clock::time_point> next_due_;   // of the frame that `peek` has shown
};

}  // namespace

std::unique_ptr<Transport> make_shaped_transport(std::unique_ptr<Transport> inner,
                                                 LinkShape shape) {
  return std::make_unique<ShapedTransport>(std::move(inner), shape);
}

}  // namespace tercet::net
