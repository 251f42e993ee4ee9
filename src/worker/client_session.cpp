#include "worker/client_session.h"

#include <algorithm>
#include <new>
#include <thread>

#include "base/progress.h"
#include "base/require.h"
#include "committee/codec.h"
#include "committee/handshake.h"
#include "crypto/sha256.h"
#include "net/tls/socket_transport.h"
#include "runtime/job.h"

namespace tercet::worker {
namespace {

using net::Clock;
using std::chrono::milliseconds;

}  // namespace

ClientSession::ClientSession(Setting setting, net::PendingLink client)
    : setting_(std::move(setting)),
      peers_(setting_.membership.committee.size()),
      thread_([this, pending = std::move(client)]() mutable { run(std::move(pending)); }) {}

bool ClientSession::claim(net::PendingLink& pending, const Introduction& introduction) {
  const Introduction& own = setting_.introduction;
  if (introduction.nonce != own.nonce || introduction.committee != own.committee ||
      introduction.client != client().key) {
    return false;
  }
  const std::vector<net::Member>& members = setting_.membership.file.members;
  const auto role = std::ranges::find(members, pending.key(), &net::Member::key) - members.begin();
  const std::lock_guard lock(mutex_);
  if (role <= setting_.membership.self.index || role >= std::ssize(peers_) || peers_[role])
    return false;
  pending.send_text(committee::encode(welcome()));
  peers_[role] = {std::move(pending), milliseconds(introduction.silence_milliseconds)};
  peer_added_.notify_one();
  return true;
}

void ClientSession::stop(milliseconds grace) { stop_by_ = Clock::now() + grace; }

void ClientSession::run(net::PendingLink client) noexcept {
  WorkerState& state = setting_.state;
  state.counters.sessions += 1;
  std::optional<net::Mesh> mesh;
  try {
    mesh = link(std::move(client));
    serve(mesh.value());
  } catch (const std::bad_alloc&) {
    if (mesh) mesh->abort("it ran out of memory; try a smaller batch");
    note_failure("this worker ran out of memory; lower memory_mib or sessions, or give it more",
                 true);
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const Error*>(&error);
    if (mesh && known != nullptr && known->failure() == Failure::cheating) mesh->report_cheating();
    if (mesh) mesh->abort("it failed; its own log has the cause");
    const bool has_left = error.what() == std::string(net::left_early(this->client().name).what());
    const bool is_refusal = known != nullptr && known->failure() == Failure::refused;
    if (!has_left && !interruption())
      note_failure(error.what(), !is_refusal && (!mesh || is_busy_));
  }
  mesh.reset();
  state.counters.sessions -= 1;
  is_over_ = true;
}

/// `counts_for_health` is false for what a client did to its own session.
void ClientSession::note_failure(const std::string& cause, bool counts_for_health) {
  Counters& counters = setting_.state.counters;
  counters.failures += 1;
  if (counts_for_health) {
    counters.last_failure = Clock::now();
    counters.failures_in_a_row += 1;
  }
  setting_.state.notice(fmt::format("a session of {} ended: {}", client().name, cause));
}

/// The client's go-ahead means that every worker has this session, and so will know its peers.
net::Mesh ClientSession::link(net::PendingLink client) {
  client.send_text(committee::encode(welcome()));
  client.receive_text(this->client().name, Clock::now() + 2 * time_to_link);
  try {
    connect_peers();
  } catch (const Error& error) {
    client.send_text(refusal_of(error));
    throw;
  }
  client.send_text(committee::encode(welcome()));

  std::vector<std::string> names = setting_.membership.committee.roster().names();
  std::vector<std::unique_ptr<net::Link>> links;
  const std::lock_guard lock(mutex_);
  for (std::optional<Peer>& peer : std::exchange(peers_, {})) {
    links.push_back(peer ? peer->pending.into_link(names[links.size()], silence(), peer->silence)
                         : nullptr);
  }
  names.push_back(this->client().name);
  // A client's own timeout cannot make this worker send keep-alives without pause.
  const milliseconds timeout(
      std::max<std::int64_t>(setting_.introduction.silence_milliseconds, 100));
  links.push_back(client.into_link(names.back(), silence(), timeout));
  return net::Mesh(
      setting_.membership.self, std::move(names),
      make_socket_transport(std::move(links), silence(), [this] { return interruption(); }));
}

/// Dials the workers before this one, and waits for those after it.
void ClientSession::connect_peers() {
  const Membership& membership = setting_.membership;
  const std::vector<net::Member>& members = membership.file.members;
  const Clock::time_point deadline = Clock::now() + time_to_link;
  Introduction introduction = setting_.introduction;
  introduction.silence_milliseconds = silence().count();
  introduction.client = client().key;
  introduction.release = committee::program_version();
  for (int role = 0; role < membership.self.index; ++role) {
    net::PendingLink pending = net::PendingLink::dial(setting_.tls, members[role], deadline);
    pending.send_text(committee::encode(introduction));
    const Welcome theirs =
        read_welcome(pending.receive_text(members[role].name, deadline), members[role].name);
    const std::lock_guard lock(mutex_);
    peers_[role] = {std::move(pending), milliseconds(theirs.silence_milliseconds)};
  }
  std::unique_lock lock(mutex_);
  for (std::size_t role = membership.self.index + 1; role < members.size(); ++role) {
    if (peer_added_.wait_until(lock, deadline, [&] { return peers_[role].has_value(); })) continue;
    fail(Failure::peer, "{} did not dial it for this session; check that {} can reach {}",
         members[role].name, members[role].name,
         members[membership.self.index].address.value().to_string());
  }
}

void ClientSession::serve(net::Mesh& mesh) {
  const Committee& committee = setting_.membership.committee;
  const RoleId client{committee.size()};
  const auto protocol = runtime::start_protocol(committee.roster(), mesh);
  Clock::time_point next_report;
  const auto on_progress = [&](double done) {
    if (mesh.self() != reporter || Clock::now() < next_report) return;
    next_report = Clock::now() + progress_interval;
    const auto part = static_cast<std::byte>(std::clamp(done, 0.0, 1.0) * 255);
    mesh.send_aside(client, Buffer::copy_of({&part, 1}));
  };
  Executor executor(
      setting_.state, committee, *protocol, mesh,
      {.client = this->client(), .trace = setting_.trace, .on_progress = on_progress});
  const auto longest = static_cast<std::size_t>(welcome().longest_message);
  while (!interruption()) {
    const std::size_t size = mesh.next_size(client);
    is_busy_ = true;
    next_report = Clock::now() + progress_interval;
    Message message;
    try {
      require(size <= longest, "it has {} bytes, and the limits allow {}", size, longest);
      message = committee::decode<Message>(committee::text_of(mesh.receive(client, size)));
    } catch (const Error& error) {
      mesh.abort(fmt::format("it cannot read a message of the client's: {}", error.what()),
                 error.failure());
      throw;
    }
    for (const Id id : message.dropped) executor.drop(id);
    if (!message.request.empty()) {
      mesh.send(client, committee::buffer_of(committee::encode(answer(executor, message))));
      mesh.wait_for_room(client);  // a client that reads nothing gets nothing more
    }
    is_busy_ = false;
  }
  // A role that is still finishing the last request would fail at the abort.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  mesh.abort("it is shutting down");
}

Reply ClientSession::answer(Executor& executor, const Message& message) const {
  const std::string digest = crypto::sha256_hex(message.request);
  const Clock::time_point start = Clock::now();
  const std::shared_ptr<const Rules> rules = setting_.state.rules();
  const double most = rules->limits.request_mib;
  Request request;
  try {
    require_still_listed(*rules);
    setting_.require_turn();
    require(static_cast<double>(message.request.size()) <= most * mebibyte,
            "the request has {} bytes, and the limit request_mib is {}; `share` large arrays "
            "instead of making them constants",
            message.request.size(), most);
    try {
      request = committee::decode<Request>(message.request);
    } catch (const Error& error) {
      refuse("cannot read the request: {}", error.what());
    }
  } catch (const Error& error) {
    return executor.decline(error.what(), digest);
  }
  Reply reply = executor.serve(request, message.data, digest);
  if (!reply.refusal.empty()) return reply;
  Counters& counters = setting_.state.counters;
  const bool is_query = std::holds_alternative<Query>(request) ||
                        std::holds_alternative<Run>(request) ||
                        std::holds_alternative<Generate>(request);
  (is_query ? counters.query_latency : counters.other_latency).add(Clock::now() - start);
  // A listing comes before many a request that then fails.
  if (!std::holds_alternative<List>(request)) counters.failures_in_a_row = 0;
  return reply;
}

/// A reload may have removed this session's client or committee.
void ClientSession::require_still_listed(const Rules& rules) const {
  const Principal* listed = rules.policy.client(client().key);
  require(listed != nullptr && listed->name == client().name,
          "{} is no longer one of its clients; ask its operator", client().name);
  require(rules.committees.contains(setting_.membership.committee.digest()),
          "its committee has changed; connect again with the new session file");
}

std::optional<Error> ClientSession::interruption() const {
  const Clock::time_point stop_by = stop_by_;
  if (stop_by == Clock::time_point::max() || (is_busy_ && Clock::now() < stop_by))
    return std::nullopt;
  return Error(Failure::peer, setting_.membership.committee.role(setting_.membership.self).name +
                                  " stopped: it is shutting down");
}

Welcome ClientSession::welcome() const {
  const double longest = (first_limits_.request_mib + first_limits_.memory_mib / 4) * mebibyte;
  return {.client_name = client().name,
          .silence_milliseconds = silence().count(),
          .longest_message = static_cast<std::int64_t>(std::min(longest, 1e18))};
}

}  // namespace tercet::worker
