#include "net/connect/doorway.h"

#include <algorithm>
#include <map>

#include "base/require.h"

namespace tercet::net {
namespace {

constexpr std::chrono::seconds longest_visit{10};
constexpr std::size_t most_visitors = 256;

}  // namespace

Doorway::Doorway(const TlsContext& context, Listener listener, std::vector<crypto::PublicKey> pins,
                 std::function<void(const std::string&)> on_rejection)
    : context_(context),
      tcp_(std::move(listener)),
      pins_(std::move(pins)),
      on_rejection_(std::move(on_rejection)) {}

std::vector<Doorway::Caller> Doorway::wait(Clock::time_point deadline) {
  std::vector<pollfd> sockets;
  for (const Visitor& visitor : visitors_) sockets.push_back(visitor.line.interest());
  for (TcpConnection& call : tcp_.wait(sockets, deadline))
    visitors_.push_back({Line(context_, std::move(call), pins_), Clock::now() + longest_visit});
  std::vector<Caller> callers;
  for (auto visitor = visitors_.begin(); visitor != visitors_.end();)
    visitor = advance(*visitor, callers) ? visitors_.erase(visitor) : std::next(visitor);
  make_room();
  return callers;
}

/// Returns true when the visit is over, for better or worse.
bool Doorway::advance(Visitor& visitor, std::vector<Caller>& callers) {
  Line& line = visitor.line;
  try {
    std::optional<std::string> text = line.try_to_hear();
    if (text) callers.push_back({std::move(line), std::move(*text)});
    return text || Clock::now() >= visitor.deadline;
  } catch (const Error& error) {
    const std::optional<Claim>& claim = line.stream().claim();
    on_rejection_(fmt::format("dropped a connection from {}{}: {}", line.remote().host,
                              claim && claim->key ? " with the key " + claim->key->to_string() : "",
                              error.what()));
    return true;
  }
}

/// Drops visitors of the host that has the most: silent ones first, then the oldest.
void Doorway::make_room() {
  while (visitors_.size() > most_visitors) {
    std::map<std::string, int> crowd;
    for (const Visitor& visitor : visitors_) crowd[visitor.line.remote().host] += 1;
    visitors_.erase(std::ranges::max_element(visitors_, {}, [&](const Visitor& visitor) {
      return std::pair(crowd[visitor.line.remote().host],
                       visitor.line.stream().socket().total_read() == 0);
    }));
  }
}

}  // namespace tercet::net
