#include "net/connect/tls_acceptor.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace tercet::net {
namespace {

constexpr std::chrono::seconds handshake_timeout{10};

}  // namespace

TlsAcceptor::TlsAcceptor(const TlsContext& context, std::optional<Listener> listener,
                         std::size_t most_pending, Handlers handlers)
    : context_(context),
      tcp_(std::move(listener)),
      most_pending_(most_pending),
      handlers_(std::move(handlers)) {}

void TlsAcceptor::wait(Clock::time_point deadline, std::vector<pollfd> sockets) {
  for (const PendingLink& link : pending_) sockets.push_back(link.interest());
  for (TcpConnection& connection : tcp_.wait(sockets, deadline)) {
    const std::optional<RoleId> dialled = connection.dialled;
    if (connection.socket.number() >= 0) {
      pending_.emplace_back(context_, std::move(connection), handlers_.pins(dialled));
    } else {
      handlers_.on_dial_failed(dialled.value(), connection.problem);
    }
  }
  for (auto link = pending_.begin(); link != pending_.end();)
    link = advance(*link) ? pending_.erase(link) : std::next(link);
  evict();
}

/// Returns true once `link` is no longer pending.
bool TlsAcceptor::advance(PendingLink& link) {
  std::string problem;
  try {
    if (link.handshake() && handlers_.advance(link)) return true;
    const std::optional<TlsEnd>& end = link.stream().end();
    if (!end && Clock::now() < link.started_at() + handshake_timeout) return false;
    problem = end ? end->text : "no handshake within " + in_seconds(handshake_timeout);
  } catch (const Error& error) {
    problem = error.what();
  }
  handlers_.on_dropped(link, problem);
  return true;
}

/// Drops connections of the host that has the most: silent ones first, then the oldest.
void TlsAcceptor::evict() {
  while (pending_.size() > most_pending_) {
    std::map<std::string, int> per_host;
    for (const PendingLink& link : pending_) per_host[link.remote().host] += 1;
    const auto evicted = std::ranges::max_element(pending_, {}, [&](const PendingLink& link) {
      return std::tuple(!link.dialled(), per_host[link.remote().host],
                        link.stream().socket().total_read() == 0);
    });
    if (evicted->dialled()) return;
    handlers_.on_dropped(*evicted, "too many connections were waiting");
    pending_.erase(evicted);
  }
}

}  // namespace tercet::net
