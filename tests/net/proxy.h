#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <thread>

#include "net/loopback_roles.h"

namespace tercet::net {

/// Forwards one loopback connection to `target`, and breaks it on request.
class Proxy {
 public:
  enum class Fault {
    none,
    freeze,   ///< Nothing passes, and nothing is closed.
    cut,      ///< Both sides are closed.
    corrupt,  ///< The last byte of everything that the dialler sends is changed.
  };

  explicit Proxy(Address target) : target_(std::move(target)) {}

  Address address() const { return listener_.address(); }
  void inject(Fault fault) { fault_ = fault; }

 private:
  static constexpr int poll_milliseconds = 5;

  void run(const std::stop_token& token) {
    pollfd waiting{listener_.descriptor(), POLLIN, 0};
    while (poll(&waiting, 1, poll_milliseconds) == 0) {
      if (token.stop_requested()) return;
    }
    const Descriptor dialler(accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
    const Descriptor acceptor = dial(target_);
    std::array<pollfd, 2> ends{{{dialler.number(), POLLIN, 0}, {acceptor.number(), POLLIN, 0}}};
    while (!token.stop_requested() && fault_ != Fault::cut) {
      poll(ends.data(), ends.size(), poll_milliseconds);
      if (fault_ == Fault::freeze) {
        std::this_thread::sleep_for(std::chrono::milliseconds(poll_milliseconds));
        continue;
      }
      forward(ends[0], acceptor.number(), fault_ == Fault::corrupt ? 1 : 0);
      forward(ends[1], dialler.number(), 0);
    }
  }

  static void forward(pollfd& from, int to, unsigned char damage) {
    if (from.revents == 0) return;
    std::array<unsigned char, 65536> bytes{};
    const ssize_t size = recv(from.fd, bytes.data(), bytes.size(), 0);
    if (size <= 0) {
      shutdown(to, SHUT_WR);
      from.fd = -1;
      return;
    }
    bytes[size - 1] ^= damage;
    send(to, bytes.data(), size, MSG_NOSIGNAL);
  }

  Address target_;
  Listener listener_ = Listener::bind({"127.0.0.1", 0});
  std::atomic<Fault> fault_ = Fault::none;
  std::jthread thread_{[this](const std::stop_token& token) { run(token); }};
};

}  // namespace tercet::net
