#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/role.h"
#include "crypto/key.h"
#include "net/shaping.h"
#include "tercet/error.h"

namespace tercet::net {

class Transport;

/// Every message and signal has a header of this many bytes.
constexpr std::int64_t header_size = 24;

/// What one role has done since the count was last taken.
struct Traffic {
  /// Headers and payloads. TLS records, keep-alives and flow control are not counted.
  std::int64_t bytes_sent = 0;
  std::int64_t messages_sent = 0;
  /// The longest chain of dependent messages that ends in one that this role sent or received.
  std::int64_t rounds = 0;
};

/// One role's links to all the others. Use it from one thread.
///
/// Messages between two roles arrive in order. Every wait ends: if a peer dies, falls silent or
/// stops, the call throws `Failure::peer` and names the role that failed first, and why.
class Mesh {
 public:
  Mesh(RoleId self, std::vector<std::string> names, std::unique_ptr<Transport> transport);
  Mesh(Mesh&& other) noexcept;
  Mesh& operator=(Mesh&& other) noexcept;
  /// Delivers what is queued, unless a peer takes none of it for the silence timeout, and closes
  /// the links. A peer that still waits for this role is told that it left.
  ~Mesh();

  RoleId self() const;
  int size() const;
  const std::string& name(RoleId role) const;

  /// Queues a message and never waits for the peer. The bytes are not copied, so they must not
  /// change afterwards. The message goes out even if this role makes no further call.
  void send(RoleId to, Buffer message, std::uint64_t label = 0);

  /// The same, but it counts as no round and no traffic. Never for a protocol step.
  void send_aside(RoleId to, Buffer message);

  /// Waits until few enough bytes are queued for `to`. It is what holds back a role that only
  /// sends.
  void wait_for_room(RoleId to);

  /// The receiver decides the size: a message of any other size or label is an error.
  Buffer receive(RoleId from, std::size_t size, std::uint64_t label = 0);

  /// For texts that vary in length, never for a protocol step. Takes at most `most` bytes.
  std::string receive_text(RoleId from, std::size_t most);

  /// Waits for the next message, and gives its size for the caller to judge.
  std::size_t next_size(RoleId from);

  /// Returns once every role has called it. The signals have no payload and are not rounds. A
  /// message that was sent before the barrier and never received is an error.
  void barrier();

  /// Says that this role has passed the last barrier of a run, and is about to read its results.
  void end_run();
  /// Has `end_run` close the links, so that when they close does not depend on those results.
  void close_after_run();

  /// Tells every peer that this role stops, and ends the links. `reason` must be public; it is
  /// read as "ROLE stopped: reason". If a peer failed first, that failure is passed on instead.
  /// The peers throw it as `failure`: give `Failure::refused` when the roles disagree.
  void abort(std::string_view reason, Failure failure = Failure::peer) noexcept;

  /// `abort`, for a role that has caught a holder cheating.
  void report_cheating() noexcept {
    abort("a check has failed, so a holder has cheated or is faulty", Failure::cheating);
  }

  /// A key that only this role and `peer` know, new for each connection. Both get the same one for
  /// the same purpose, and each purpose can be asked for once.
  crypto::Key common_key(RoleId peer, std::string_view purpose);

  /// Returns the counts and starts them anew. All roles must do so at the same step, with no
  /// earlier message still to be received. One that a faster peer sent after that step belongs to
  /// the new count.
  Traffic take_traffic();
  /// The counts so far, which go on.
  Traffic traffic() const;

  /// Shows `observer` the payload of everything that this role receives from now on.
  void observe(std::function<void(RoleId from, std::span<const std::byte>)> observer);

  /// From now on, frames take as long as over such a link. For measuring on one machine: every role
  /// must call it, with no earlier message still to be received.
  void shape(const LinkShape& shape);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Meshes for roles that are threads of one process, in the order of `names`.
std::vector<Mesh> connect_in_memory(const std::vector<std::string>& names);

}  // namespace tercet::net
