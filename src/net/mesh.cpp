#include "net/mesh.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/require.h"
#include "base/text.h"
#include "net/transport.h"

namespace tercet::net {

struct Mesh::State {
  RoleId self;
  std::vector<std::string> names;
  std::unique_ptr<Transport> transport;
  Traffic traffic = {};
  /// The deepest message received since the count was taken. A message counts when it is received,
  /// not when it arrives, so the next phase of a faster peer cannot leak into this one.
  std::uint32_t depth = 0;
  std::set<std::pair<RoleId, std::string>> purposes = {};
  std::function<void(RoleId, std::span<const std::byte>)> observer = {};
  std::optional<Error> stopped = {};
  bool closes_after_run = false;

  Transport& link_to(RoleId peer) {
    ensure(peer != self && peer.index >= 0 && peer.index < std::ssize(names),
           "a role has links only to the other roles");
    if (stopped) throw Error(*stopped);
    return *transport;
  }

  void send(RoleId to, const Header& header, Buffer payload) {
    link_to(to).send(to, header, std::move(payload));
    traffic.bytes_sent += header_size + static_cast<std::int64_t>(header.size);
  }

  Buffer take_message(RoleId from, const Header& header) {
    Buffer payload = transport->take(from);
    depth = std::max(depth, header.depth);
    traffic.rounds = std::max<std::int64_t>(traffic.rounds, depth);
    if (observer) observer(from, payload.span());
    return payload;
  }

  void stop(const Error& error) {
    if (stopped) return;
    stopped = error;
    transport->stop(error);
  }

  [[noreturn]] void out_of_step(RoleId from, const Header& found, const std::string& expected) {
    const std::string sent =
        found.kind == Kind::barrier
            ? "reached a barrier"
            : fmt::format("sent {} bytes with label {:#x}", found.size, found.label);
    stop({Failure::peer,
          fmt::format("{} {} where {} expected {}; check that all roles run the same plan and the "
                      "same version of Tercet",
                      names[from.index], sent, names[self.index], expected)});
    throw Error(*stopped);
  }
};

Mesh::Mesh(RoleId self, std::vector<std::string> names, std::unique_ptr<Transport> transport)
    : state_(std::make_unique<State>(State{self, std::move(names), std::move(transport)})) {}

Mesh::Mesh(Mesh&& other) noexcept = default;
Mesh& Mesh::operator=(Mesh&& other) noexcept = default;
Mesh::~Mesh() = default;

RoleId Mesh::self() const { return state_->self; }

int Mesh::size() const { return static_cast<int>(state_->names.size()); }

const std::string& Mesh::name(RoleId role) const { return state_->names.at(role.index); }

void Mesh::send(RoleId to, Buffer message, std::uint64_t label) {
  const Header header{Kind::message, state_->depth + 1, message.size(), label};
  state_->send(to, header, std::move(message));
  state_->traffic.messages_sent += 1;
  state_->traffic.rounds = std::max<std::int64_t>(state_->traffic.rounds, header.depth);
}

void Mesh::send_aside(RoleId to, Buffer message) {
  const Header header{Kind::message, 0, message.size(), 0};
  state_->link_to(to).send(to, header, std::move(message));
}

void Mesh::wait_for_room(RoleId to) { state_->link_to(to).wait_for_room(to); }

Buffer Mesh::receive(RoleId from, std::size_t size, std::uint64_t label) {
  const Header header = state_->link_to(from).peek(from);
  if (header.kind != Kind::message || header.size != size || header.label != label) {
    state_->out_of_step(from, header, fmt::format("{} bytes with label {:#x}", size, label));
  }
  return state_->take_message(from, header);
}

std::string Mesh::receive_text(RoleId from, std::size_t most) {
  const Header header = state_->link_to(from).peek(from);
  if (header.kind != Kind::message || header.size > most || header.label != 0) {
    state_->out_of_step(from, header, fmt::format("a text of at most {} bytes", most));
  }
  const Buffer text = state_->take_message(from, header);
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

std::size_t Mesh::next_size(RoleId from) { return state_->link_to(from).peek(from).size; }

void Mesh::barrier() {
  for (RoleId peer; peer.index < size(); ++peer.index) {
    if (peer != self()) state_->send(peer, {.kind = Kind::barrier}, {});
  }
  for (RoleId peer; peer.index < size(); ++peer.index) {
    if (peer == self()) continue;
    const Header header = state_->link_to(peer).peek(peer);
    if (header.kind != Kind::barrier) state_->out_of_step(peer, header, "a barrier");
    state_->transport->take(peer);
  }
}

void Mesh::end_run() {
  if (!state_->closes_after_run) return;
  state_->stopped = Error(Failure::other, "internal error: the links were used after their run");
  state_->transport.reset();
}

void Mesh::close_after_run() { state_->closes_after_run = true; }

void Mesh::abort(std::string_view reason, Failure failure) noexcept {
  try {
    const std::string text = fmt::format("{} stopped: {}", name(self()), reason);
    state_->stop({failure, printable(text, longest_reason)});
  } catch (const std::exception&) {
    return;  // with no memory left for the reason, the peers still see the links close
  }
}

crypto::Key Mesh::common_key(RoleId peer, std::string_view purpose) {
  const crypto::Key& secret = state_->link_to(peer).secret(peer);
  ensure(state_->purposes.emplace(peer, purpose).second, "a common key was asked for twice");
  return secret.derive(purpose);
}

Traffic Mesh::traffic() const { return state_->traffic; }

Traffic Mesh::take_traffic() {
  state_->depth = 0;
  return std::exchange(state_->traffic, {});
}

void Mesh::observe(std::function<void(RoleId from, std::span<const std::byte>)> observer) {
  state_->observer = std::move(observer);
}

void Mesh::shape(const LinkShape& shape) {
  if (!shape.is_shaped()) return;
  state_->transport = make_shaped_transport(std::move(state_->transport), shape);
}

}  // namespace tercet::net
