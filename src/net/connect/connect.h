#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/role.h"
#include "crypto/identity.h"
#include "net/connect/address.h"
#include "net/connect/listener.h"
#include "net/mesh.h"

namespace tercet::net {

/// What everyone knows about one role.
struct Member {
  std::string name;
  crypto::PublicKey key;
  /// Where the others dial it. A role without an address only dials out.
  std::optional<Address> address = {};
};

struct ConnectOptions {
  RoleId self;
  /// Every role, this one included, in the order of their `RoleId`.
  std::vector<Member> members;
  /// Where to listen, if not at this role's own address.
  std::optional<Address> listen = {};
  /// Used in place of either address.
  std::optional<Listener> listener = {};
  /// How long to wait for the others to start.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(120);
  /// How long a linked peer may send nothing, not even a keep-alive, before it counts as dead.
  std::chrono::milliseconds silence_timeout = std::chrono::seconds(30);
  /// Told of events that do not stop the role, such as a rejected connection. Only called during
  /// `connect`, in its thread.
  std::function<void(const std::string&)> on_notice = {};
};

/// Refuses members that can never be linked: one name or key used twice, or two roles without an
/// address. `connect` checks this too.
void require_connectable(const std::vector<Member>& members);

/// Links this role to every other by TLS 1.3, with both ends pinned. Roles may start in any order.
/// Of two roles with addresses the later one in `members` dials; a role without one always dials.
///
/// Throws `Failure::refused` for what the roles' owners must mend: an `identity` that is not this
/// role's, a wrong key at an address, role lists or wire versions that differ, two processes in one
/// role. Throws `Failure::peer` for a role that is absent at the deadline or fails. Either way, the
/// roles that are already linked are told.
Mesh connect(const crypto::Identity& identity, ConnectOptions options);

/// In place of `connect`: tells each role that can be reached within the connect timeout that this
/// one stops, as `Mesh::abort` does. `reason` must be public.
void decline(const crypto::Identity& identity, ConnectOptions options, std::string_view reason);

}  // namespace tercet::net
