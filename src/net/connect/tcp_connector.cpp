// Asio is slow to compile, so `Listener` is defined here too.

#include "net/connect/tcp_connector.h"

#include <fcntl.h>
#include <sys/socket.h>

// Boost 1.74's Asio uses std::exchange without including it.
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cerrno>
#include <deque>
#include <list>

#include "base/require.h"
#include "base/text.h"

namespace tercet::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds dial_timeout{5};
constexpr std::chrono::milliseconds pause_after_failed_accept{50};
/// So that a flood of connections cannot starve the handshakes that have begun.
constexpr int accepts_per_turn = 16;

Address address_of(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

error_code system_error() { return {errno, boost::system::system_category()}; }

/// Asio's own `open` and `accept` would let child processes inherit the socket.
error_code open_socket(auto& socket, const tcp& protocol) {
  Descriptor opened(::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (opened.number() < 0) return system_error();
  error_code error;
  socket.assign(protocol, opened.number(), error);
  if (!error) opened.release();
  // Also on a dialling socket, whose chosen port may be one that a role has yet to listen on.
  if (!error) socket.set_option(tcp::socket::reuse_address(true), error);
  return error;
}

/// One attempt to reach one address. Its handlers keep it alive.
class Dial : public std::enable_shared_from_this<Dial> {
 public:
  Dial(asio::io_context& context, RoleId role, Address address,
       std::vector<TcpConnection>& connections)
      : role_(role),
        address_(std::move(address)),
        connections_(connections),
        timer_(context),
        resolver_(context),
        socket_(context) {}

  void start(std::chrono::milliseconds delay) {
    timer_.expires_after(delay);
    timer_.async_wait([self = shared_from_this()](error_code) { self->look_up(); });
  }

 private:
  void look_up() {
    error_code not_numeric;
    const asio::ip::address numeric = asio::ip::make_address(address_.host, not_numeric);
    if (!not_numeric) {
      endpoints_.emplace_back(numeric, address_.port);
      return try_next();
    }
    resolver_.async_resolve(
        address_.host, std::to_string(address_.port), tcp::resolver::numeric_service,
        [self = shared_from_this()](error_code error, const tcp::resolver::results_type& results) {
          if (error) self->problem_ = "cannot look up the name: " + as_clause(error.message());
          self->endpoints_.assign(results.begin(), results.end());
          self->try_next();
        });
  }

  void try_next() {
    if (endpoints_.empty())
      return connections_.push_back({role_, address_, Descriptor(), problem_});
    const tcp::endpoint endpoint = endpoints_.front();
    endpoints_.pop_front();
    if (const error_code error = open_socket(socket_, endpoint.protocol())) return finish(error);

    timer_.expires_after(dial_timeout);
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->socket_.cancel(cancelled);
    });
    socket_.async_connect(endpoint,
                          [self = shared_from_this()](error_code error) { self->finish(error); });
  }

  void finish(error_code error) {
    timer_.cancel();
    if (!error) return connections_.push_back({role_, address_, Descriptor(socket_.release())});
    problem_ = error == asio::error::operation_aborted ? "no answer" : as_clause(error.message());
    socket_.close(error);
    try_next();
  }

  RoleId role_;
  Address address_;
  std::vector<TcpConnection>& connections_;
  asio::steady_timer timer_;
  tcp::resolver resolver_;
  tcp::socket socket_;
  std::deque<tcp::endpoint> endpoints_;
  std::string problem_;
};

/// Has Asio wait for a socket that it does not own.
class SocketWait {
 public:
  SocketWait(asio::io_context& context, const pollfd& interest) : socket_(context, interest.fd) {
    const auto wake = [](error_code) {};
    if ((interest.events & POLLIN) != 0) socket_.async_wait(socket_.wait_read, wake);
    if ((interest.events & POLLOUT) != 0) socket_.async_wait(socket_.wait_write, wake);
  }
  ~SocketWait() { socket_.release(); }

 private:
  asio::posix::stream_descriptor socket_;
};

error_code listen_at(tcp::acceptor& acceptor, const tcp::endpoint& endpoint) {
  error_code error;
  acceptor.close(error);
  error = open_socket(acceptor, endpoint.protocol());
  if (!error) acceptor.bind(endpoint, error);
  if (!error) acceptor.listen(tcp::acceptor::max_listen_connections, error);
  return error;
}

}  // namespace

Listener Listener::bind(const Address& address) {
  asio::io_context context;
  error_code error;
  const tcp::resolver::results_type results = tcp::resolver(context).resolve(
      address.host, std::to_string(address.port), tcp::resolver::numeric_service, error);
  if (error) {
    fail(Failure::peer,
         "cannot listen on {}: cannot look up the name: {}; try again if the network is not up, or "
         "check the name",
         address.to_string(), as_clause(error.message()));
  }
  tcp::acceptor acceptor(context);
  bool is_unassigned = false;
  for (const auto& result : results) {
    error = listen_at(acceptor, result);
    if (!error) return Listener(Descriptor(acceptor.release()));
    require(error != asio::error::address_in_use,
            "cannot listen on {}: {}; check that no other process runs this role, or choose "
            "another port",
            address.to_string(), as_clause(error.message()));
    is_unassigned = is_unassigned || error == boost::system::errc::address_not_available;
  }
  fail(is_unassigned ? Failure::peer : Failure::refused,
       "cannot listen on {}: {}; listen on an address and port that this machine may use, such as "
       "0.0.0.0 and a port above 1023; it need not be the one that the others dial",
       address.to_string(), as_clause(error.message()));
}

Listener Listener::adopt(int descriptor) {
  int listens = 0;
  socklen_t size = sizeof listens;
  require(getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) == 0 && listens != 0 &&
              fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0 &&
              fcntl(descriptor, F_SETFL, O_NONBLOCK) == 0,
          "descriptor {} is not a listening socket", descriptor);
  return Listener(Descriptor(descriptor));
}

Address Listener::address() const {
  tcp::endpoint endpoint;
  auto size = static_cast<socklen_t>(endpoint.capacity());
  ensure(getsockname(descriptor(), endpoint.data(), &size) == 0, "a listener has no address");
  return address_of(endpoint);
}

struct TcpConnector::State {
  void accept() {
    for (int count = 0; count < accepts_per_turn; ++count) {
      tcp::endpoint remote;
      auto size = static_cast<socklen_t>(remote.capacity());
      Descriptor socket(
          accept4(listener->descriptor(), remote.data(), &size, SOCK_CLOEXEC | SOCK_NONBLOCK));
      if (socket.number() < 0) {
        // With no descriptor to spare the listener stays ready, and polling it would spin.
        if (errno != EAGAIN && errno != ECONNABORTED) {
          accept_from = Clock::now() + pause_after_failed_accept;
        }
        return;
      }
      connections.push_back({std::nullopt, address_of(remote), std::move(socket)});
    }
  }

  std::optional<Listener> listener;
  Clock::time_point accept_from;
  std::vector<TcpConnection> connections;
  asio::io_context context{1};
};

TcpConnector::TcpConnector(std::optional<Listener> listener) : state_(std::make_unique<State>()) {
  state_->listener = std::move(listener);
}

TcpConnector::~TcpConnector() = default;

void TcpConnector::dial(RoleId role, const Address& address, std::chrono::milliseconds delay) {
  std::make_shared<Dial>(state_->context, role, address, state_->connections)->start(delay);
}

std::vector<TcpConnection> TcpConnector::wait(std::span<const pollfd> sockets,
                                              Clock::time_point deadline) {
  asio::io_context& context = state_->context;
  const auto stays_open = asio::make_work_guard(context);
  context.restart();

  std::list<SocketWait> waits;
  for (const pollfd& socket : sockets) {
    if (socket.fd >= 0) waits.emplace_back(context, socket);
  }
  const bool accepts = state_->listener && Clock::now() >= state_->accept_from;
  if (accepts) waits.emplace_back(context, pollfd{state_->listener->descriptor(), POLLIN, 0});
  context.run_one_until(deadline);
  waits.clear();
  context.poll();  // or else the cancelled waits would end the next wait at once

  if (accepts) state_->accept();
  return std::exchange(state_->connections, {});
}

TcpConnection dial_tcp(const Address& address, Clock::time_point deadline) {
  TcpConnector tcp(std::nullopt);
  tcp.dial({}, address, {});
  while (Clock::now() < deadline) {
    std::vector<TcpConnection> connections = tcp.wait({}, deadline);
    if (!connections.empty()) return std::move(connections.front());
  }
  return {RoleId{}, address, Descriptor(), "no answer"};
}

}  // namespace tercet::net
