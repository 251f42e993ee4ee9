#include "client/remote_workers.h"

#include "base/progress.h"
#include "base/require.h"
#include "base/text.h"
#include "committee/codec.h"
#include "net/connect/pending_link.h"
#include "net/tls/socket_transport.h"
#include "worker/wire.h"

namespace tercet::client {
namespace {

using net::Clock;

/// Of a reply, besides its terms.
constexpr std::size_t longest_listing = std::size_t{64} << 20;

worker::Welcome receive_welcome(net::PendingLink& pending, const std::string& worker,
                                const std::string& key, Clock::time_point deadline) {
  try {
    return worker::read_welcome(pending.receive_text(worker, deadline), worker);
  } catch (const Error&) {
    require(!pending.stream().has_ended(net::TlsEnd::Cause::our_key_rejected),
            "{} does not know the key {}; ask its operator to add it as a [[client]]", worker, key);
    throw;
  }
}

}  // namespace

RemoteWorkers::RemoteWorkers(const ClientOptions& options)
    : file_(committee::SessionFile::load(options.session)),
      committee_(committee::Committee::of(file_, options.session.string())),
      identity_(crypto::Identity::load(options.key)),
      tls_(identity_, "client"),
      self_{"", identity_.public_key().to_string()} {
  const Turn turn(*this);
  connect();
}

std::vector<worker::Reply> RemoteWorkers::serve(const worker::Request& request,
                                                std::vector<worker::Data> data,
                                                std::size_t term_bytes) {
  // A request that names tensors should report the failure that has lost them.
  const bool names_tensors = std::holds_alternative<worker::Compute>(request) ||
                             std::holds_alternative<worker::Move>(request) ||
                             std::holds_alternative<worker::Save>(request);
  if (!mesh_ || (!names_tensors && !is_linked())) connect();

  const std::string text = committee::encode(request);
  std::vector<Buffer> messages;
  for (worker::Data& own : data) {
    const std::int64_t longest = longest_messages_[messages.size()];
    const std::string& name = file_.members[messages.size()].name;
    messages.push_back(
        committee::buffer_of(committee::encode(worker::Message{{}, text, std::move(own)})));
    require(std::cmp_less_equal(messages.back().size(), longest),
            "the request has {} bytes, and the limits of {} allow {}; send it in parts",
            messages.back().size(), name, longest);
  }
  return exchange_messages(messages, term_bytes);
}

std::vector<worker::Reply> RemoteWorkers::exchange_messages(const std::vector<Buffer>& messages,
                                                            std::size_t term_bytes) {
  net::Mesh& mesh = mesh_.value();
  std::vector<worker::Reply> replies;
  try {
    for (RoleId role; role.index < committee_.size(); ++role.index)
      mesh.send(role, messages.at(role.index));
    while (mesh.next_size(worker::reporter) == 1)
      report_progress(std::to_integer<int>(*mesh.receive(worker::reporter, 1).data()) / 255.0);
    for (RoleId role; role.index < committee_.size(); ++role.index) {
      auto reply =
          committee::decode<worker::Reply>(mesh.receive_text(role, term_bytes + longest_listing));
      reply.refusal = printable(reply.refusal, net::longest_reason);
      replies.push_back(std::move(reply));
    }
  } catch (...) {
    mesh.abort("it failed");
    mesh_.reset();
    throw;
  }
  bytes_sent_ += mesh.take_traffic().bytes_sent;
  return replies;
}

void RemoteWorkers::forget(worker::Id id) noexcept {
  try {
    const Buffer message =
        committee::buffer_of(committee::encode(worker::Message{.dropped = {id}}));
    for (RoleId role; mesh_ && role.index < committee_.size(); ++role.index)
      mesh_->send(role, message);
  } catch (const std::exception&) {
    return;  // then the tensor goes with the session
  }
}

void RemoteWorkers::connect() {
  mesh_.reset();
  const std::chrono::milliseconds silence = file_.timeouts.silence;
  const std::string introduction =
      committee::encode(worker::Introduction{.committee = committee_.digest(),
                                             .nonce = committee::random_name(),
                                             .silence_milliseconds = silence.count()});
  const auto deadline = [&] {
    return Clock::now() + std::min<Clock::duration>(silence, worker::time_to_link);
  };
  std::vector<net::PendingLink> pending;
  pending.reserve(file_.members.size());
  for (const net::Member& member : file_.members) {
    pending.push_back(net::PendingLink::dial(tls_, member, deadline()));
    pending.back().send_text(introduction);
  }
  for (std::size_t i = 0; i < pending.size(); ++i)
    receive_welcome(pending[i], file_.members[i].name, self_.key, deadline());
  for (net::PendingLink& link : pending) link.send_text("");

  // The last worker waits for none, so it is the first to know why one cannot be linked.
  std::vector<std::unique_ptr<net::Link>> links(pending.size() + 1);
  longest_messages_.resize(pending.size());
  for (std::size_t i = pending.size(); i-- > 0;) {
    const std::string& name = file_.members[i].name;
    const worker::Welcome welcome =
        receive_welcome(pending[i], name, self_.key, deadline() + worker::time_to_link);
    committee::require_role_name(welcome.client_name);
    self_.name = welcome.client_name;
    longest_messages_[i] = welcome.longest_message;
    links[i] = pending[i].into_link(name, silence,
                                    std::chrono::milliseconds(welcome.silence_milliseconds));
  }
  std::vector<std::string> names = committee_.roster().names();
  names.push_back(self_.name);
  mesh_.emplace(RoleId{committee_.size()}, std::move(names),
                make_socket_transport(std::move(links), silence));
}

bool RemoteWorkers::is_linked() {
  try {
    for (RoleId role; role.index < committee_.size(); ++role.index)
      mesh_.value().wait_for_room(role);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tercet::client
