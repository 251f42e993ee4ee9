#include "net/tls/socket_transport.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/progress.h"
#include "base/require.h"

namespace tercet::net {
namespace {

using std::chrono::milliseconds;

/// A receiver that never has to wait still turns to its other duties after this many reads.
constexpr int reads_per_turn = 32;

void poll_until(std::vector<pollfd>& sockets, Clock::time_point deadline) {
  const auto wait = std::chrono::ceil<milliseconds>(deadline - Clock::now()).count();
  if (poll(sockets.data(), sockets.size(), wait > 0 ? static_cast<int>(wait) : 0) < 0 &&
      errno != EINTR) {
    fail(Failure::other, "cannot wait for the network: {}", std::generic_category().message(errno));
  }
}

/// The role's own thread encrypts, decrypts and polls, and holds the lock for the whole of each
/// call. So no message is handed between threads. While the role computes, an I/O
/// thread writes what is queued, sends keep-alives and notices failures.
class SocketTransport final : public Transport {
 public:
  SocketTransport(std::vector<std::unique_ptr<Link>> links, milliseconds timeout,
                  Interruption interruption)
      : by_role_(std::move(links)), timeout_(timeout), interruption_(std::move(interruption)) {
    if (wake_event_.number() < 0) {
      fail(Failure::other, "cannot open an event descriptor: {}",
           std::generic_category().message(errno));
    }
    for (const std::unique_ptr<Link>& link : by_role_) {
      if (link) links_.push_back(link.get());
      if (link) keep_alive_interval_ = std::min(keep_alive_interval_, link->keep_alive_interval());
    }
    watched_.resize(links_.size());
    io_thread_ = std::thread([this] { run_io_thread(); });
  }

  ~SocketTransport() override {
    if (!io_thread_.joinable()) return;
    join_io_thread();
    try {
      if (!failure_) deliver();
      close_links();
    } catch (const std::exception&) {
      return;  // the peers see the links close, and say so
    }
  }

  void send(RoleId to, const Header& header, Buffer payload) override {
    const std::lock_guard lock(mutex_);
    by_role_[to.index]->send({header, std::move(payload)});
    wake_io_thread();
  }

  void wait_for_room(RoleId to) override {
    const std::lock_guard lock(mutex_);
    Link& link = *by_role_[to.index];
    wait_for(link, [&] { return link.outbox().bytes() <= most_queued; });
    require_alive(link);
    wake_io_thread();
  }

  Header peek(RoleId from) override {
    const std::lock_guard lock(mutex_);
    Link& link = *by_role_[from.index];
    wait_for(link, [&] { return link.inbox().front() != nullptr; });
    return *link.inbox().front();
  }

  Buffer take(RoleId from) override {
    const std::lock_guard lock(mutex_);
    Link& link = *by_role_[from.index];
    link.inbox().accept_front();
    link.give_credit();
    wait_for(link, [&] { return link.inbox().front_is_complete(); });
    wake_io_thread();
    return link.inbox().pop_front();
  }

  void stop(const Error& error) override {
    join_io_thread();
    tick();
    if (!failure_) failure_ = error;
    close_links();
  }

  const crypto::Key& secret(RoleId peer) const override { return by_role_[peer.index]->secret(); }

 private:
  /// Reads from `link`, and serves all the links, until `is_done`.
  template <class Condition>
  void wait_for(Link& link, const Condition& is_done) {
    while (!is_done()) {
      tercet::report_progress();
      if (!link.advance()) {
        require_alive(link);
        serve(next_tick_, &link);
      } else if (++reads_ == reads_per_turn) {
        reads_ = 0;
        if (queued() > 0 || Clock::now() >= next_tick_) serve(Clock::now(), &link);
      }
    }
  }

  void require_alive(const Link& link) {
    if (!failure_ && link.ending()) tick();  // another link may hold the reason
    if (!failure_ && link.ending()) failure_ = link.ending()->error;
    if (failure_) throw Error(*failure_);
  }

  std::size_t queued() const {
    std::size_t bytes = 0;
    for (const Link* link : links_) bytes += link->outbox().bytes();
    return bytes;
  }

  /// Waits for one event on any link, or for input on `awaited`, which the caller then reads.
  void serve(Clock::time_point deadline, const Link* awaited = nullptr) {
    polled_.clear();
    for (Link* link : links_) {
      polled_.push_back(link->interest());
      if (link == awaited) polled_.back().events |= POLLIN;
    }
    poll_until(polled_, std::min(deadline, next_tick_));
    respond(polled_, awaited);
  }

  void respond(const std::vector<pollfd>& polled, const Link* awaited) {
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if ((polled[i].revents & ~POLLOUT) != 0 && links_[i] != awaited) links_[i]->drain();
      if ((polled[i].revents & POLLOUT) != 0) links_[i]->flush();
    }
    if (Clock::now() >= next_tick_ || (!failure_ && find_failure() != nullptr)) tick();
  }

  void tick() {
    const Clock::time_point now = Clock::now();
    for (Link* link : links_) link->tick(now);
    next_tick_ = now + keep_alive_interval_;
    if (const Error* found = find_failure(); found != nullptr && !failure_) failure_ = *found;
    if (interruption_ && !failure_) failure_ = interruption_();
  }

  /// A report comes before a lost link, which may only be a result of what it reports.
  const Error* find_failure() const {
    for (const Ending::Cause cause : {Ending::Cause::stopped, Ending::Cause::lost}) {
      for (const Link* link : links_) {
        if (link->ending() && link->ending()->cause == cause) return &link->ending()->error;
      }
    }
    return nullptr;
  }

  /// Wakes the I/O thread if a link now needs something that it is not polling for.
  void wake_io_thread() {
    bool missed = false;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const short events = links_[i]->interest().events;
      missed = missed || (events & ~watched_[i]) != 0;
      watched_[i] = static_cast<short>(watched_[i] | events);
    }
    if (missed) eventfd_write(wake_event_.number(), 1);
  }

  void run_io_thread() {
    std::vector<pollfd> polled;
    std::unique_lock lock(mutex_);
    try {
      while (!is_closing_) {
        polled.clear();
        for (std::size_t i = 0; i < links_.size(); ++i) {
          polled.push_back(links_[i]->interest());
          watched_[i] = polled.back().events;
        }
        polled.push_back({.fd = wake_event_.number(), .events = POLLIN});
        const Clock::time_point deadline = next_tick_;
        lock.unlock();
        poll_until(polled, deadline);
        lock.lock();
        eventfd_t ignored = 0;
        if (polled.back().revents != 0) eventfd_read(wake_event_.number(), &ignored);
        respond(polled, nullptr);
      }
    } catch (const std::exception& error) {
      if (!lock.owns_lock()) lock.lock();
      if (!failure_)
        failure_ = {Failure::other, fmt::format("the network failed: {}", error.what())};
    }
  }

  void join_io_thread() {
    {
      const std::lock_guard lock(mutex_);
      is_closing_ = true;
    }
    eventfd_write(wake_event_.number(), 1);
    io_thread_.join();
  }

  /// Writes what is queued, for as long as the peers take some of it.
  void deliver() {
    std::size_t least = queued();
    Clock::time_point deadline = Clock::now() + timeout_;
    while (least > 0 && !failure_ && Clock::now() < deadline) {
      for (Link* link : links_) {
        link->inbox().discard();  // the peer may be leaving too, with a queue of its own
        link->give_credit();
      }
      serve(deadline);
      if (queued() < least) deadline = Clock::now() + timeout_;
      least = queued();
    }
  }

  void close_links() {
    for (Link* link : links_) failure_ ? link->send_stop(*failure_) : link->send_leave();
    const Clock::time_point deadline = Clock::now() + (failure_ ? stop_timeout : timeout_);
    const auto is_open = [](const Link* link) { return !link->ending(); };
    while (std::ranges::any_of(links_, is_open) && Clock::now() < deadline) serve(deadline);
  }

  std::vector<std::unique_ptr<Link>> by_role_;
  std::vector<Link*> links_;
  milliseconds timeout_;
  Interruption interruption_;
  milliseconds keep_alive_interval_ = longest_keep_alive_interval;
  Descriptor wake_event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::thread io_thread_;

  std::mutex mutex_;  // guards the links and all that follows
  std::optional<Error> failure_;
  Clock::time_point next_tick_ = Clock::now();
  std::vector<pollfd> polled_;
  std::vector<short> watched_;  // what the I/O thread polls for, or is about to
  int reads_ = 0;
  bool is_closing_ = false;
};

}  // namespace

std::unique_ptr<Transport> make_socket_transport(std::vector<std::unique_ptr<Link>> links,
                                                 milliseconds timeout, Interruption interruption) {
  return std::make_unique<SocketTransport>(std::move(links), timeout, std::move(interruption));
}

}  // namespace tercet::net
